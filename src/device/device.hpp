#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>

#include "compile/unit.hpp"
#include "device/bound_launch.hpp"
#include "device/heartbeat.hpp"
#include "device/layer_loop.hpp"
#include "device/monitor.hpp"
#include "device/tasks.hpp"
#include "model/device_facts.hpp"

namespace ksweep {

struct DeviceInfo {
  std::string name;
  std::string driver;
  std::string bus_id;
  DeviceFacts facts;
  std::uint64_t memory_bytes = 0;
  // GPUs only.
  std::int64_t visible_devices = 1;
  std::int64_t most_threads_per_block = 0;
  std::int64_t most_registers_per_block = 0;
  Dimensions most_block = {};
  Dimensions most_grid = {};
  double peak_gb_per_s = 0;
  double peak_fp32_tflop_per_s = 0;

  bool is_gpu() const { return facts.arch > 0; }
};

/// A launch that was refused. The device can go on.
class LaunchFailure : public std::runtime_error {
 public:
  explicit LaunchFailure(const std::string& detail, Status status = Status::launch_error)
      : std::runtime_error(detail), status_(status) {}

  Outcome outcome() const { return {status_, what()}; }

 private:
  Status status_;
};

/// A kernel broke the device's context. Only a new process can go on.
class DeviceFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// How the capture of a launcher's stream ended.
enum class Capture {
  joined,
  unjoined,  ///< It forked work to another stream, and never waited for that.
  refused,   ///< It did something that cannot be captured, such as synchronising.
};

using Memory = std::unique_ptr<unsigned char, std::function<void(unsigned char*)>>;

/// The CPU or a GPU, as the worker drives it. Work runs in the order given; only `download` and
/// `collect_times` wait for it.
class Device {
 public:
  static constexpr std::size_t most_samples_at_once = 1024;

  virtual ~Device() = default;

  virtual DeviceInfo info() const = 0;

  /// The slow part of starting, which needs nothing from the compiler.
  virtual void open() = 0;

  /// Takes ksweep's own kernels, where the device needs any. Returns the timer's tick in µs.
  virtual double start(const Module& support) = 0;

  virtual std::uint64_t free_bytes() = 0;
  /// Null when there is no room.
  virtual Memory allocate(std::uint64_t bytes) = 0;
  virtual void upload(void* destination, std::string_view bytes) = 0;
  virtual void download(void* destination, const void* source, std::size_t bytes) = 0;

  /// The tasks may run at once. `tallies` is in the device's memory.
  virtual void apply(std::span<const Task> tasks, Tally* tallies) = 0;

  /// Throws LaunchFailure.
  virtual void* find_function(const Module& module, const LaunchPlan& launch) = 0;
  virtual std::int64_t blocks_per_sm(void* function, const Geometry& geometry) = 0;

  /// Writes a descriptor of `tensor_map_bytes`. Throws LaunchFailure.
  virtual void encode_tensor_map(const TensorMapPlan& /*map*/, void* /*data*/,
                                 void* /*descriptor*/) {
    throw LaunchFailure("this device has no tensor maps");
  }

  /// Runs one program. `program_index` goes in the heartbeat, so that a crash or a hang is blamed
  /// on it. Throws LaunchFailure.
  virtual void run(std::size_t program_index, std::span<BoundLaunch> launches) = 0;
  /// As `run`, with NaN in the memory that a kernel may read before it writes: shared memory on a
  /// GPU, and the stack on the host.
  virtual void run_on_poison(std::size_t program_index, std::span<BoundLaunch> launches) {
    run(program_index, launches);
  }
  /// As `run`, but the `late` tasks end well after a programmatic dependent launch may start.
  virtual void run_before_writes(std::size_t program_index, std::span<BoundLaunch> launches,
                                 std::span<const Task> late) {
    apply(late, nullptr);
    run(program_index, launches);
  }
  /// As `run`, but timed as one sample, which has its place in `collect_times` even if it throws.
  virtual void run_timed(std::size_t program_index, std::span<BoundLaunch> launches) = 0;
  /// One per sample since the last call, in µs; nothing for a void one.
  virtual std::vector<std::optional<double>> collect_times() = 0;

  /// One neighbour for each layer, of which the first `untimed` only bring the cache to its steady
  /// state. Only for GPUs.
  virtual std::unique_ptr<LayerLoop> make_layer_loop(std::vector<Neighbour>&& /*neighbours*/,
                                                     std::size_t /*untimed*/) {
    return nullptr;
  }

  /// Readies one program's buffers and the cache, and returns its launches.
  using SetUp = std::function<std::span<BoundLaunch>(std::size_t program_index)>;

  /// The hardware's counters for each program, over several runs. The same `words` every time.
  /// Throws MachineError where they cannot be read.
  virtual std::vector<Counters> count(const Strings& words, std::size_t programs,
                                      const SetUp& set_up) = 0;

  /// As `run`, but as the only work that a profiler around this process is asked to look at.
  virtual void run_marked(std::span<BoundLaunch> launches) { run(0, launches); }

  /// Calls a launcher while its stream is captured, so that only work outside that stream runs.
  /// Waits for all of it.
  virtual Capture capture(std::size_t /*program_index*/, std::span<BoundLaunch> /*launches*/) {
    return Capture::joined;
  }

  /// Leaves none of `memory` in the cache, and no dirty line.
  virtual void evict(std::span<const unsigned char> memory) = 0;
  /// Fills the cache with dirty lines.
  virtual void overwrite_cache() = 0;

  /// As GpuMonitor::take_readings, for a device that cannot be watched from another process.
  virtual std::vector<GpuReading> take_readings() { return {}; }

  /// Brings the heartbeat up to date after a fault, so that it names the right program.
  virtual void settle() {}
};

}  // namespace ksweep
