#pragma once

#include <memory>
#include <span>

#include "model/choices.hpp"
#include "support/time_ledger.hpp"

namespace ksweep {

struct Kernel;
class Target;

/// What a config's programs are, which decides the keys that it may have.
enum class ProgramKind { gpu_kernels, host_functions, commands };

enum class GpuUse { none, optional, required };

constexpr double usual_launch_limit_seconds = 10;

struct TargetOptions {
  Timer timer = Timer::clock;
  CacheMode cache = CacheMode::cold;
  bool verify = true;
  Sanitize sanitize = Sanitize::automatic;
  std::uint64_t seed = 0;
  double launch_limit_seconds = usual_launch_limit_seconds;
  unsigned compile_jobs = 1;
  bool in_foreground = false;  ///< Without a worker process, and so without a watchdog.
  Strings environment{};       ///< For the processes that use the device: it chooses the GPU.
  Strings wrapper{};           ///< A tool to start those processes under, with its flags.
  bool reuses_memory = false;  ///< For thousands of shapes, which allocating would slow down.
};

/// One value of a config's "target". Each is defined in its folder under targets/, and listed in
/// targets/registry.cpp.
struct TargetType {
  std::string name;
  ProgramKind programs = ProgramKind::host_functions;
  std::vector<Timer> timers{};           ///< The default first. Empty where --timer does not apply.
  std::vector<CacheMode> cache_modes{};  ///< Empty where it has all of them.
  double usual_timeout_seconds = usual_launch_limit_seconds;
  bool has_counters = false;
  std::string debug_flag{};  ///< Gives a debugger line numbers, and leaves the machine code alone.
  GpuUse (*gpu_use)(const Kernel&) = nullptr;

  /// `sibling` is null, or a target of this type on another device, whose builds may be shared.
  /// Throws MachineError without the device or its compiler, before anything is compiled.
  std::unique_ptr<Target> (*make)(const Kernel&, const TargetOptions&, TimeLedger&,
                                  const Target* sibling) = nullptr;
};

/// The first is the default.
using TargetTypes = std::span<const TargetType* const>;

}  // namespace ksweep
