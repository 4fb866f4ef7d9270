#pragma once

#include <deque>

#include "target/planner.hpp"
#include "target/session.hpp"

namespace ksweep {

/// A shape's inputs and expected outputs in one layout, as the worker holds them.
struct Stage {
  const Kernel* kernel = nullptr;
  Bindings layout;
  Scope scope;  ///< With the layout and the yields.
  std::size_t slot = 0;
  Bindings yields{};
  std::vector<Tolerance> tolerances{};
  std::optional<std::string> skipped{};  ///< Why it does not fit.
};

/// Sets up one shape, in each layout that is asked for, and plans programs on it.
class Stages {
 public:
  Stages(const DeviceOptions& options, Builder& builder, Session& session, TimeLedger& ledger)
      : options_(options),
        builder_(&builder),
        session_(&session),
        ledger_(&ledger),
        planner_(builder, options.target, session.device()) {}

  /// Starts the builds that these candidates will need.
  void expect(const Kernel& kernel, const Shape& shape, std::span<const Candidate> candidates);

  /// Forgets the last shape's stages.
  void begin(const Shape& shape, bool with_reference);

  /// The stage for a variant's parameters, set up at its first use. Throws InputError when the
  /// reference, a generator or a step of `prepare` fails.
  const Stage& stage_for(const Kernel& kernel, const Bindings& parameters);

  /// Requests the candidate's builds; `complete` waits for them.
  Draft draft(const Candidate& candidate);
  void complete(Draft& draft);

  std::int64_t blocks_per_sm(const LaunchPlan& launch, Outcome& outcome);

  /// Of checks that prove little.
  Strings take_warnings() { return std::exchange(warnings_, {}); }

 private:
  std::optional<std::string> too_big(const std::vector<BufferPlan>& buffers) const;
  ProgramPlan plan_trusted(const Program& program, const Stage& stage);
  ShapePlan plan_inputs(Stage& stage, std::size_t steps, bool is_whole);
  Reply send(Stage& stage, ShapePlan plan);
  void find_yields(Stage& stage);
  void set_up(Stage& stage);

  DeviceOptions options_;
  Builder* builder_;
  Session* session_;
  TimeLedger* ledger_;
  Planner planner_;
  Shape shape_;
  bool with_reference_ = true;
  std::deque<Stage> stages_;
  Strings warnings_;
};

}  // namespace ksweep
