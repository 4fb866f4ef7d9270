#include "cli/device_flags.hpp"

#include <algorithm>

#include "support/process.hpp"

namespace ksweep {

Flag shapes_flag(Strings& shapes) {
  return list_flag("--shape", shapes, "AXIS=V,V", "Replace an axis's values; may be repeated");
}

Flag only_flag(std::string& only) {
  return text_flag("--only", only, "[NAME,]PARAMETER=V,...",
                   "Only these variants, as in 'BLOCK=128,ITEMS=2'");
}

Flag jobs_flag(unsigned& jobs) {
  return number_flag("-j,--jobs", jobs, 1, 1024, "N", "Compiler processes (default: one per core)");
}

Flags DeviceFlags::flags() {
  return {shapes_flag(shapes),
          choice_flag("--cache", cache, names_of<CacheMode>(), "Cache mode (default: the sweep's)"),
          choice_flag("--timer", timer, names_of<Timer>(),
                      "Default: cupti on a GPU, clock on the host"),
          number_flag("--timeout", timeout_seconds, 0.01, 1e6, "SECONDS",
                      "Limit on one launch (default: 10), or one run of a command (600)"),
          jobs_flag(jobs),
          switch_flag("--no-verify", no_verify, "Do not compare outputs with the reference")};
}

Flag DeviceFlags::sanitize_flag() {
  return choice_flag(
      "--sanitize", sanitize, names_of<Sanitize>(),
      "Run compute-sanitizer on the certified variants (default: auto, where installed)");
}

unsigned DeviceFlags::compile_jobs() const { return jobs > 0 ? jobs : usable_cores(); }

double DeviceFlags::launch_limit_seconds(double usual) const {
  return timeout_seconds > 0 ? timeout_seconds : usual;
}

TargetOptions DeviceFlags::options(const Sweep& sweep, std::uint64_t seed) const {
  const TargetType& target = *sweep.kernel.target;
  const CacheMode mode = enum_named<CacheMode>(cache).value_or(sweep.cache);
  const auto& modes = target.cache_modes;
  if (!modes.empty() && std::find(modes.begin(), modes.end(), mode) == modes.end()) {
    Strings names;
    for (const CacheMode known : modes) names.push_back(name_of(known));
    throw InputError("{}: cache: the {} target has no mode \"{}\"; use {}", sweep.file.string(),
                     target.name, name_of(mode), join(names, " or "));
  }
  const auto& timers = target.timers;
  const auto asked = enum_named<Timer>(timer);
  if (asked && std::find(timers.begin(), timers.end(), *asked) == timers.end()) {
    throw InputError("{}: the {} target has no timer \"{}\"; leave --timer out",
                     sweep.file.string(), target.name, timer);
  }
  return {.timer = asked.value_or(timers.empty() ? Timer::clock : timers.front()),
          .cache = mode,
          .verify = !no_verify,
          .sanitize = enum_named<Sanitize>(sanitize).value_or(Sanitize::automatic),
          .seed = seed,
          .launch_limit_seconds = launch_limit_seconds(target.usual_timeout_seconds),
          .compile_jobs = compile_jobs()};
}

}  // namespace ksweep
