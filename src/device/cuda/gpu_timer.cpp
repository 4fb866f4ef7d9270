#include "device/cuda/gpu_timer.hpp"

#include "device/cuda/support_kernels.hpp"
#include "stats/tick.hpp"
#include "support/error.hpp"

namespace ksweep {

double measure_tick_us(GpuTimer& timer, const Gpu& gpu, SupportKernels& support) {
  constexpr std::int64_t samples = 64;
  constexpr std::int64_t most_cycles = 8192;  // Several of the coarsest ticks, at any clock.
  constexpr std::int64_t uneven_step = 2531;  // An even ramp could keep pace with the ticks.
  for (std::int64_t number = 1; number <= samples; ++number) {
    support.begin_sample(Beat::nobody, number, 0);
    timer.begin_sample(gpu.stream());
    support.spin(number * uneven_step % most_cycles);
    timer.end_sample(gpu.stream(), 1);
  }
  support.post_beat(Beat::nobody, false);
  gpu.wait();
  std::vector<double> readings;
  for (const std::optional<double>& time : timer.collect()) {
    if (time) readings.push_back(*time);
  }
  if (std::ssize(readings) < samples / 4) {
    throw MachineError(
        "the timer gave sound records of only {} of {} test kernels; close other profilers, or try "
        "another --timer",
        readings.size(), samples);
  }
  return tick_of(readings);
}

}  // namespace ksweep
