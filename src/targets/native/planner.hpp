#pragma once

#include "compile/builder.hpp"
#include "device/device.hpp"
#include "model/scopes.hpp"

namespace ksweep {

Source source_of(const Program& program);

/// The programs that every variant depends on.
std::vector<const Program*> trusted_programs(const Kernel& kernel, bool with_reference);
std::vector<const Program*> all_programs(const Kernel& kernel);

/// The files of its Python programs.
Strings python_files(const Kernel& kernel);

/// A program at one shape, while its code may still be compiling.
struct Draft {
  const Program* program = nullptr;
  Scope scope;
  bool lacks_yields = false;  ///< Then it can be built and held to limits, but not run.
  Outcome outcome{};
  ProgramPlan plan{};
  std::vector<BuildRecord> builds{};  ///< These two hold one per launch.
  std::vector<BuildTicket> tickets{};

  bool is_built() const;
};

/// Turns programs into launches: evaluates them, has them built, and holds them to the device's
/// limits. A failed expression is an InputError.
class Planner {
 public:
  /// Asks the device how many blocks of a launch fit on one SM. Sets the outcome when it cannot.
  using Occupancy = std::function<std::int64_t(const LaunchPlan&, const Build&, Outcome&)>;

  enum class Purpose { running, checking };

  Planner(Builder& builder, DeviceInfo device, Purpose purpose = Purpose::running)
      : builder_(&builder), device_(std::move(device)), purpose_(purpose) {}

  /// Holds the launches to the limits that need no build.
  Draft outline(const Kernel& kernel, const Program& program, const Scope& shape,
                const Bindings& parameters = {}) const;

  /// The same, and requests its builds, unless the launch is past a limit already.
  Draft draft(const Kernel& kernel, const Program& program, const Scope& shape,
              const Bindings& parameters = {});

  /// Waits for its builds and fills in what depends on them.
  void complete(Draft& draft, const Occupancy& occupancy);

 private:
  void draft_python(const Kernel& kernel, const Bindings& parameters, Draft& draft);
  void warn_if_idle(const Draft& draft, const LooseParameter& parameter, bool is_passed);
  Outcome check_block(const Geometry& geometry, const Resources& used) const;
  Outcome check_grid(const Geometry& geometry) const;

  Builder* builder_;
  DeviceInfo device_;
  Purpose purpose_;
  std::set<const Program*> examined_;  // For idle template arguments.
};

}  // namespace ksweep
