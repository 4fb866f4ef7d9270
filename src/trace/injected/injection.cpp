// The library that the CUDA driver loads into each process of a traced command.

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cxxabi.h>
#include <fcntl.h>
#include <unistd.h>
#include <utility>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "device/cupti/activity.hpp"
#include "support/pattern.hpp"
#include "trace/injected/l2_flush.hpp"
#include "trace/injected/traced_range.hpp"
#include "trace/journal_format.hpp"

namespace ksweep {
namespace {

// The start of what CUPTI passes for cuLaunchKernel and cuLaunchCooperativeKernel.
struct LaunchArguments {
  CUfunction function;
  std::array<unsigned, 7> sizes;
  CUstream stream;
};

std::string demangled(const char* name) {
  if (name == nullptr) return "(unnamed)";
  const std::unique_ptr<char, decltype(&std::free)> plain(
      std::string_view(name).starts_with("_Z")
          ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr)
          : nullptr,
      std::free);
  return plain ? plain.get() : name;
}

class Tracer {
 public:
  // Never destroyed: CUPTI calls back until the process is gone.
  static inline Tracer* instance = nullptr;

  explicit Tracer(const char* folder) {
    std::string path = std::string(folder) + "/XXXXXX";
    file_ = mkostemp(path.data(), O_APPEND | O_CLOEXEC);
    if (const char* flushed = std::getenv(trace_variables::flush)) flushed_.emplace(flushed);
  }

  void start() {
    // One copy serves the process: its own, if it has loaded one.
    void* cupti = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD);
    if (cupti == nullptr) cupti = dlopen("libcupti.so.12", RTLD_LAZY | RTLD_NOLOAD);
    if (cupti == nullptr) cupti = dlopen(std::getenv(trace_variables::cupti), RTLD_LAZY);
    if (cupti == nullptr || dlsym(cupti, "cuptiSubscribe") == nullptr)
      return append("problem CUPTI cannot be loaded\n");
    recorder_.emplace(
        cupti, [this](const CUpti_Activity& record) { note(record); }, [this] { save(); });
    if (!succeeds(recorder_->start(on_call))) return;
    std::atexit([] { instance->finish(); });
    // So that a process that is killed loses little.
    std::thread([this] {
      for (; !has_ended_; std::this_thread::sleep_for(std::chrono::milliseconds(200)))
        collect(false);
    }).detach();
  }

 private:
  // A process can end without running its exit handlers. So records are also saved at each of its
  // first few synchronisations.
  static constexpr int most_waits_that_collect = 100;

  void append(const std::string& lines) const {
    for (std::string_view rest = lines; !rest.empty();) {
      const auto written = write(file_, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) return;
      rest.remove_prefix(std::max<ssize_t>(written, 0));
    }
  }

  bool succeeds(CUptiResult result) const {
    if (result == CUPTI_SUCCESS) return true;
    append(result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
               ? "problem it holds CUPTI itself; turn its own profiler off\n"
               : "problem CUPTI failed with " + recorder_->error_name(result) + "\n");
    return false;
  }

  void collect(bool is_forced) {
    const std::lock_guard lock(collecting_);
    if (!has_ended_) recorder_->flush(is_forced);
  }

  void finish() {
    if (getpid() != owner_) return;
    collect(true);
    const std::lock_guard lock(collecting_);
    has_ended_ = true;
    const std::size_t dropped = recorder_->take_dropped();
    const long long unseen = std::max(0LL, unrecorded_launches_ - static_cast<long long>(dropped));
    for (const std::string& name : NvtxRanges::names())
      append("range " + name.substr(0, name.find('\n')) + "\n");
    append("dropped " + std::to_string(dropped) + "\nunseen " + std::to_string(unseen) + "\nend\n");
  }

  void note(const CUpti_Activity& record) {
    if (record.kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return;
    const std::lock_guard lock(saving_);
    const auto& kernel = reinterpret_cast<const KernelActivity&>(record);
    const std::string name = kernel.name == nullptr ? "" : kernel.name;
    if (name == flush_kernel_name) return;
    if (kernel.graphId == 0) --unrecorded_launches_;
    if (!range_.holds(kernel.correlationId)) {
      ++outside_;
      return;
    }
    const auto [known, is_new] = numbers_.try_emplace(name, numbers_.size());
    const std::string number = std::to_string(known->second);
    if (is_new) unsaved_ += "name " + number + " " + demangled(kernel.name) + "\n";
    unsaved_ += "run " + number;
    for (const long long figure : std::initializer_list<long long>{
             static_cast<long long>(kernel.start), static_cast<long long>(kernel.end), kernel.gridX,
             kernel.gridY, kernel.gridZ, kernel.blockX, kernel.blockY, kernel.blockZ,
             kernel.registersPerThread, kernel.staticSharedMemory + kernel.dynamicSharedMemory,
             kernel.graphId != 0})
      unsaved_ += " " + std::to_string(figure);
    unsaved_ += "\n";
  }

  void save() {
    const std::lock_guard lock(saving_);
    if (outside_ > 0) unsaved_ += "outside " + std::to_string(std::exchange(outside_, 0)) + "\n";
    append(std::exchange(unsaved_, {}));
  }

  static void on_call(void* /*unused*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                      const void* data) {
    // Our own calls to the driver come back here.
    thread_local bool is_inside = false;
    if (is_inside) return;
    is_inside = true;
    instance->watch(*static_cast<const CUpti_CallbackData*>(data));
    is_inside = false;
  }

  void watch(const CUpti_CallbackData& call) {
    const std::string_view name = call.functionName;
    // A launch under capture only becomes part of a graph.
    const bool runs_kernel =
        captures_ == 0 &&
        (name.starts_with("cuLaunchKernel") || name.starts_with("cuLaunchCooperativeKernel")) &&
        !name.ends_with("MultiDevice");
    if (call.callbackSite == CUPTI_API_ENTER) {
      range_.note_call(name, call.correlationId);
      if (runs_kernel && flushed_ && range_.is_open()) flush_before(call);
      return;
    }
    if (name.starts_with("cuStreamEndCapture")) captures_ = std::max(0, captures_ - 1);
    if (*static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS) return;
    if (name.starts_with("cuStreamBeginCapture")) ++captures_;
    if (runs_kernel) ++unrecorded_launches_;
    const bool has_waited =
        name.starts_with("cuCtxSynchronize") || name.starts_with("cuStreamSynchronize");
    if (has_waited && unrecorded_launches_ > 0 && captures_ == 0 &&
        waits_++ < most_waits_that_collect)
      collect(false);
  }

  void flush_before(const CUpti_CallbackData& call) {
    const std::lock_guard lock(flushing_);
    const auto [verdict, is_new] =
        is_flushed_.try_emplace(call.symbolName == nullptr ? "" : call.symbolName);
    if (is_new) verdict->second = flushed_->matches(demangled(call.symbolName));
    if (!verdict->second) return;
    const std::string_view name = call.functionName;
    CUstream stream =
        name.starts_with("cuLaunchKernelEx")
            ? (*static_cast<const CUlaunchConfig* const*>(call.functionParams))->hStream
            : static_cast<const LaunchArguments*>(call.functionParams)->stream;
    if (stream == nullptr && name.ends_with("_ptsz")) stream = CU_STREAM_PER_THREAD;
    if (!flush_.queue(call.context, call.contextUid, stream) && !has_failed_to_flush_) {
      has_failed_to_flush_ = true;
      append("problem L2 could not be flushed; free twice its size of GPU memory\n");
    }
  }

  int file_ = -1;
  pid_t owner_ = getpid();
  std::optional<ActivityRecorder> recorder_;
  std::atomic<bool> has_ended_ = false;
  std::atomic<int> captures_ = 0;
  std::atomic<int> waits_ = 0;
  std::atomic<long long> unrecorded_launches_ = 0;
  std::mutex collecting_;
  std::mutex saving_;
  std::string unsaved_;
  TracedRange range_;
  std::size_t outside_ = 0;
  std::unordered_map<std::string, std::size_t> numbers_;
  std::mutex flushing_;
  std::optional<Pattern> flushed_;
  std::unordered_map<std::string, bool> is_flushed_;
  L2Flush flush_;
  bool has_failed_to_flush_ = false;
};

}  // namespace
}  // namespace ksweep

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  const char* folder = std::getenv(ksweep::trace_variables::folder);
  if (folder != nullptr && ksweep::Tracer::instance == nullptr) {
    ksweep::Tracer::instance = new ksweep::Tracer(folder);
    ksweep::Tracer::instance->start();
  }
  return 1;
}

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    ksweep::NvtxRanges::ExportTable export_table) {
  const char* range = std::getenv(ksweep::trace_variables::range);
  if (range != nullptr) ksweep::NvtxRanges::attach(export_table, range);
  return 1;
}
