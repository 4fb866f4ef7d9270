#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "device/cuda/driver.hpp"
#include "device/kernel_records.hpp"

namespace ksweep {

class Gpu;
class SupportKernels;

class GpuTimer {
 public:
  virtual ~GpuTimer() = default;

  /// Whether a sample of this many launches would count the host's gaps between them.
  virtual bool sees_host_gaps(std::size_t launches) const = 0;

  virtual void begin_sample(CUstream stream) = 0;
  /// For a sample whose work is not known: it may hold copies and memsets too.
  virtual void begin_launcher_sample(CUstream stream) { begin_sample(stream); }
  virtual void end_sample(CUstream stream, std::size_t launches) = 0;

  /// The samples since the last call, in µs. The stream must be idle.
  virtual std::vector<std::optional<double>> collect() = 0;
};

/// From CUPTI's kernel records. Throws MachineError when CUPTI is missing or taken.
std::unique_ptr<GpuTimer> make_cupti_timer();

/// From CUDA events, which add a few microseconds to every sample.
std::unique_ptr<GpuTimer> make_event_timer(const Driver& driver);

/// The step in which that timer counts. It need not be %globaltimer's, which before Hopper is 1 µs
/// unless a profiler speeds it up. Throws MachineError when the timer gives no readings.
double measure_tick_us(GpuTimer& timer, const Gpu& gpu, SupportKernels& support);

}  // namespace ksweep
