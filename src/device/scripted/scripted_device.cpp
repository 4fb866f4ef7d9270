#include "device/scripted/scripted_device.hpp"

#include <unistd.h>
#include <cmath>
#include <random>
#include <set>

#include "device/host/host_device.hpp"
#include "device/host_modules.hpp"
#include "device/kernel_records.hpp"
#include "device/scripted/script.hpp"
#include "support/process.hpp"

namespace ksweep {
namespace {

// A kernel adds to this double of its module the time that it pretends to take.
constexpr const char* spent_symbol = "ksweep_spent_us";

class ScriptedDevice : public Device {
 public:
  ScriptedDevice(Heartbeat& heartbeat, DeviceScript script)
      : heartbeat_(&heartbeat), host_(make_host_device(heartbeat)), script_(std::move(script)) {}

  DeviceInfo info() const override {
    DeviceInfo info = host_->info();
    info.name = script_.name;
    info.facts = {.sm_count = 4, .l2_bytes = 1 << 20};
    return info;
  }

  void open() override {}
  double start(const Module& /*support*/) override { return script_.tick_us; }
  std::uint64_t free_bytes() override { return host_->free_bytes(); }
  Memory allocate(std::uint64_t bytes) override { return host_->allocate(bytes); }
  void upload(void* destination, std::string_view bytes) override {
    host_->upload(destination, bytes);
  }
  std::int64_t blocks_per_sm(void* /*function*/, const Geometry& /*geometry*/) override {
    return 1;
  }
  void evict(std::span<const unsigned char> /*memory*/) override { cached_.clear(); }
  void overwrite_cache() override { cached_.clear(); }

  void download(void* destination, const void* source, std::size_t bytes) override {
    wait();
    host_->download(destination, source, bytes);
  }

  void apply(std::span<const Task> tasks, Tally* tallies) override {
    if (!is_broken_) host_->apply(tasks, tallies);
  }

  void* find_function(const Module& module, const LaunchPlan& launch) override {
    void* function = modules_.find(module, launch.symbol);
    spent_[function] = static_cast<double*>(modules_.try_find(module, spent_symbol));
    return function;
  }

  void run(std::size_t program_index, std::span<BoundLaunch> launches) override {
    for (BoundLaunch& launch : launches) run_one(program_index, launch, untimed);
  }

  void run_timed(std::size_t program_index, std::span<BoundLaunch> launches) override {
    record(KernelRecord::Origin::sample_marker, 1);
    launch_counts_.push_back(launches.size());
    const std::int64_t sample = samples_++;
    for (BoundLaunch& launch : launches) {
      const Scope scope = run_one(program_index, launch, sample);
      record(KernelRecord::Origin::variant, script_.time_us.number(scope));
      if (script_.lost.holds(scope)) records_.pop_back();
    }
  }

  std::vector<std::optional<double>> collect_times() override {
    wait();
    readings_.push_back(reading());
    ++batches_;
    return times_from_records(std::exchange(records_, {}), std::exchange(launch_counts_, {}));
  }

  std::vector<Counters> count(const Strings& /*words*/, std::size_t programs,
                              const SetUp& set_up) override {
    if (script_.counters.empty()) throw MachineError("the script has no \"counters\"");
    std::vector<Counters> all(programs);
    for (std::size_t i = 0; i < programs; ++i) {
      for (BoundLaunch& launch : set_up(i)) {
        const Scope scope = run_one(i, launch, untimed);
        for (const auto& [name, formula] : script_.counters) all[i][name] += formula.number(scope);
      }
    }
    wait();
    return all;
  }

  std::vector<GpuReading> take_readings() override {
    return readings_.empty() ? std::vector{reading()} : std::exchange(readings_, {});
  }

 private:
  static constexpr std::int64_t untimed = -1;

  // As on a GPU, a fault shows only when the host next waits, and nothing runs in between.
  void wait() const {
    if (is_broken_) throw DeviceFault("a scripted fault");
  }

  Scope batch_scope() const {
    Scope scope;
    scope.set("batch", batches_);
    return scope;
  }

  GpuReading reading() const {
    constexpr unsigned top_mhz = 2000;
    const bool is_throttled = script_.throttled.holds(batch_scope());
    return {is_throttled ? top_mhz / 2 : top_mhz, top_mhz, top_mhz,
            is_throttled ? Strings{"power_cap"} : Strings(),
            static_cast<unsigned>(script_.other_processes.integer(batch_scope()))};
  }

  // Whether every buffer of the launch was used since the last flush.
  bool touch_buffers(BoundLaunch& launch) {
    bool was_cached = true;
    for (std::size_t i = 0; i < launch.plan().arguments.size(); ++i) {
      if (launch.plan().arguments[i].buffer >= 0)
        was_cached &= !cached_.insert(*static_cast<void**>(launch.member(i))).second;
    }
    return was_cached;
  }

  // Returns what the script's expressions see of that launch.
  Scope run_one(std::size_t program_index, BoundLaunch& launch, std::int64_t sample) {
    if (!is_broken_) host_->run(program_index, {&launch, 1});
    double* const spent = spent_.at(launch.function());
    Scope scope = batch_scope();
    scope.set_all({{"spent", spent == nullptr ? 0.0 : std::exchange(*spent, 0)},
                   {"sample", sample},
                   {"noise", std::normal_distribution<double>()(random_)},
                   {"is_cached", touch_buffers(launch)},
                   {"is_throttled", script_.throttled.holds(scope)}});
    if (is_broken_) return scope;
    if (script_.refused.holds(scope)) throw LaunchFailure("a scripted refusal");
    is_broken_ = script_.fault.holds(scope);
    if (script_.hang.holds(scope)) {
      heartbeat_->store({.program_index = program_index, .running = 1});
      while (true) pause();
    }
    return scope;
  }

  // Timestamps fall on ticks, so a short kernel reads as one tick or the next.
  void record(KernelRecord::Origin origin, double time_us) {
    const auto timestamp = [&] {
      return static_cast<std::uint64_t>(
          std::llround(std::floor(clock_us_ / script_.tick_us) * script_.tick_us * 1e3));
    };
    clock_us_ += script_.tick_us * (1 + std::uniform_real_distribution<double>()(random_));
    KernelRecord& added = records_.emplace_back(
        KernelRecord{origin, records_.size(), timestamp(), 0, launch_counts_.size()});
    clock_us_ += std::max(time_us, 1.001 * script_.tick_us);
    added.end_ns = timestamp();
  }

  Heartbeat* heartbeat_;
  std::unique_ptr<Device> host_;
  DeviceScript script_;
  HostModules modules_;
  std::map<void*, double*> spent_;  // By function; null where its module has no such symbol.
  std::set<void*> cached_;
  std::mt19937_64 random_;
  bool is_broken_ = false;
  double clock_us_ = 0;
  std::int64_t samples_ = 0;
  std::int64_t batches_ = 0;
  std::vector<KernelRecord> records_;
  std::vector<std::size_t> launch_counts_;  // By sample of this batch.
  std::vector<GpuReading> readings_;
};

}  // namespace

std::unique_ptr<Device> make_scripted_device(Heartbeat& heartbeat) {
  return std::make_unique<ScriptedDevice>(
      heartbeat, read_device_script(environment_variable(device_script_variable).value()));
}

}  // namespace ksweep
