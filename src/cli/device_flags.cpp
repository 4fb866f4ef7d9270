#include "cli/device_flags.hpp"

namespace ksweep {

DeviceOptions DeviceFlags::options(const Sweep& sweep, std::uint64_t seed) const {
  const TargetKind target = sweep.kernel.target;
  const Timer chosen =
      enum_named<Timer>(timer).value_or(target == TargetKind::cuda ? Timer::cupti : Timer::clock);
  const CacheMode mode = enum_named<CacheMode>(cache).value_or(sweep.cache);
  const bool is_command = target == TargetKind::command;
  if (is_command && mode != CacheMode::cold && mode != CacheMode::warm) {
    throw InputError("{}: cache: the command target has no mode \"{}\"; use cold or warm",
                     sweep.file.string(), name_of(mode));
  }
  if (is_command ? !timer.empty() : (chosen == Timer::clock) != (target == TargetKind::host)) {
    throw InputError("{}: the {} target has no timer \"{}\"; leave --timer out",
                     sweep.file.string(), name_of(target), timer);
  }
  return {.target = target,
          .timer = chosen,
          .cache = mode,
          .verify = !no_verify,
          .seed = seed,
          .launch_limit_seconds = timeout_seconds > 0 ? timeout_seconds
                                  : is_command        ? 600
                                                      : 10,
          .compile_jobs = jobs > 0 ? jobs : usable_cores()};
}

}  // namespace ksweep
