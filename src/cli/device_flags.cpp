#include "cli/device_flags.hpp"

namespace ksweep {

DeviceOptions DeviceFlags::options(const Sweep& sweep, std::uint64_t seed) const {
  const TargetKind target = sweep.kernel.target;
  const Timer chosen =
      enum_named<Timer>(timer).value_or(target == TargetKind::cuda ? Timer::cupti : Timer::clock);
  if ((chosen == Timer::clock) != (target == TargetKind::host)) {
    throw InputError("{}: the {} target has no timer \"{}\"; leave --timer out",
                     sweep.file.string(), name_of(target), timer);
  }
  return {.target = target,
          .timer = chosen,
          .cache = enum_named<CacheMode>(cache).value_or(sweep.cache),
          .verify = !no_verify,
          .seed = seed,
          .launch_limit_seconds = timeout_seconds,
          .compile_jobs = jobs > 0 ? jobs : usable_cores()};
}

}  // namespace ksweep
