#include "device/host/host_device.hpp"

#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <array>
#include <cfenv>
#include <chrono>
#include <cstring>
#include <map>

#include "compile/host_compiler.hpp"
#include "device/host/host_tasks.hpp"
#include "device/host/machine.hpp"
#include "device/host_modules.hpp"
#include "device/python_calls.hpp"
#include "support/error.hpp"
#include "support/process.hpp"

namespace ksweep {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t cache_line = 64;

double microseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

// The least step between two readings, which includes the cost of reading.
double clock_tick_us() {
  auto least = Clock::duration::max();
  for (int attempt = 0; attempt < 100; ++attempt) {
    const auto start = Clock::now();
    auto end = start;
    while (end == start) end = Clock::now();
    least = std::min(least, end - start);
  }
  return microseconds(least);
}

// Writes back and drops each line from every cache level. False where there is no such instruction.
bool flush_lines([[maybe_unused]] std::span<const unsigned char> memory) {
#if defined(__x86_64__)
  static const bool has_unordered_flush = [] {
    unsigned features = 0;
    unsigned unused = 0;
    __get_cpuid_count(7, 0, &unused, &features, &unused, &unused);
    return (features & bit_CLFLUSHOPT) != 0;
  }();
  if (!has_unordered_flush) return false;
  for (std::size_t at = 0; at < memory.size(); at += cache_line) {
    asm volatile("clflushopt %0" : : "m"(memory[at]) : "memory");
  }
  asm volatile("mfence" : : : "memory");
  return true;
#else
  return false;
#endif
}

// The next function called has its local variables here.
__attribute__((noinline)) void poison_stack() {
  std::array<unsigned char, 64 << 10> locals;  // NOLINT(*-member-init): filled on the next line.
  locals.fill(0xFF);
  asm volatile("" : : "r"(locals.data()) : "memory");
}

class HostDevice : public Device {
 public:
  explicit HostDevice(Heartbeat& heartbeat) : heartbeat_(&heartbeat) {
    std::fegetenv(&float_settings_);
  }

  DeviceInfo info() const override { return host_device_info(); }

  void open() override {}
  double start(const Module& /*support*/) override { return tick_us_ = clock_tick_us(); }
  std::uint64_t free_bytes() override { return available_memory_bytes(); }

  // Closed pages on both sides turn a far overrun into a crash, not into damage to the worker.
  Memory allocate(std::uint64_t bytes) override {
    constexpr std::size_t fence = 1 << 20;
    const std::size_t whole = bytes + 2 * fence;
    void* region = mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED) return nullptr;
    Memory memory(static_cast<unsigned char*>(region) + fence,
                  [=](unsigned char* /*unused*/) { munmap(region, whole); });
    return mprotect(memory.get(), bytes, PROT_READ | PROT_WRITE) == 0 ? std::move(memory) : nullptr;
  }

  void upload(void* destination, std::string_view bytes) override {
    std::memcpy(destination, bytes.data(), bytes.size());
  }

  void download(void* destination, const void* source, std::size_t bytes) override {
    std::memcpy(destination, source, bytes);
  }

  void apply(std::span<const Task> tasks, Tally* tallies) override {
    for (const Task& task : tasks) {
      run_on_host(task, tallies);
      post(heartbeat_->load().program_index, false);
    }
  }

  void* find_function(const Module& module, const LaunchPlan& launch) override {
    if (launch.is_python()) load_python_function(launch);
    void* function = launch.is_python() ? nullptr : modules_.find(module, launch.symbol);
    std::fesetenv(&float_settings_);
    return function;
  }

  std::int64_t blocks_per_sm(void* /*function*/, const Geometry& /*geometry*/) override {
    return 1;
  }

  void run(std::size_t program_index, std::span<BoundLaunch> launches) override {
    call(program_index, launches);
  }

  void run_on_poison(std::size_t program_index, std::span<BoundLaunch> launches) override {
    call(program_index, launches, true);
  }

  void run_timed(std::size_t program_index, std::span<BoundLaunch> launches) override {
    std::optional<double>& time = times_.emplace_back();
    time = std::max(call(program_index, launches), tick_us_);
  }

  std::vector<std::optional<double>> collect_times() override { return std::exchange(times_, {}); }

  std::vector<Counters> count(const Strings& /*words*/, std::size_t /*programs*/,
                              const SetUp& /*set_up*/) override {
    throw MachineError("the host target has no counters");
  }

  void evict(std::span<const unsigned char> memory) override {
    // Past a few times the cache's size, reading other memory is the quicker way.
    if (memory.size() <= 4 * cache_bytes_ && flush_lines(memory)) return;
    const volatile unsigned char* other = spare_memory();
    for (std::size_t at = 0; at < 2 * cache_bytes_; at += cache_line) (void)other[at];
  }

  // Line by line, since memset may stream past the cache.
  void overwrite_cache() override {
    volatile unsigned char* other = spare_memory();
    for (std::size_t at = 0; at < cache_bytes_; at += cache_line) other[at] = 1;
  }

 private:
  void post(std::size_t program_index, bool running) {
    heartbeat_->store({program_index, running, ++beats_});
  }

  unsigned char* spare_memory() {
    spare_.resize(2 * cache_bytes_, 1);
    return spare_.data();
  }

  // Python times the function itself, without the making of its arrays.
  double call_python(std::size_t program_index, BoundLaunch& launch) {
    std::fesetenv(&float_settings_);
    post(program_index, true);
    const auto [microseconds, copies] = call_python_function(launch, nullptr);
    post(program_index, false);
    std::fesetenv(&float_settings_);
    for (const Task& copy : copies) run_on_host(copy, nullptr);
    return microseconds;
  }

  double call(std::size_t program_index, std::span<BoundLaunch> launches, bool on_poison = false) {
    if (launches[0].plan().is_python()) return call_python(program_index, launches[0]);
    std::vector<std::vector<void*>> arguments;
    for (BoundLaunch& launch : launches) arguments.push_back(launch.arguments());
    post(program_index, true);
    const auto start = Clock::now();
    for (std::size_t i = 0; i < launches.size(); ++i) {
      const auto function = reinterpret_cast<HostFunction>(launches[i].function());
      void** const values = arguments[i].data();
      if (on_poison) poison_stack();
      function(values);
    }
    const auto end = Clock::now();
    post(program_index, false);
    // One variant's flush-to-zero or rounding mode must not reach the next.
    std::fesetenv(&float_settings_);
    return microseconds(end - start);
  }

  Heartbeat* heartbeat_;
  std::uint64_t beats_ = 0;
  std::size_t cache_bytes_ = last_level_cache_bytes();
  double tick_us_ = 0;
  std::fenv_t float_settings_{};
  HostModules modules_;
  std::vector<unsigned char> spare_;
  std::vector<std::optional<double>> times_;
};

}  // namespace

DeviceInfo host_device_info() {
  DeviceInfo info;
  info.name = cpu_name();
  info.facts = {.sm_count = usable_cores(),
                .l2_bytes = static_cast<std::int64_t>(last_level_cache_bytes())};
  info.memory_bytes = total_memory_bytes();
  return info;
}

std::unique_ptr<Device> make_host_device(Heartbeat& heartbeat) {
  return std::make_unique<HostDevice>(heartbeat);
}

}  // namespace ksweep
