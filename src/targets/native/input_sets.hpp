#pragma once

#include <deque>

#include "model/candidate.hpp"
#include "targets/native/planner.hpp"
#include "worker/client/session.hpp"

namespace ksweep {

/// A shape's inputs and expected outputs in one layout, as the worker holds them.
struct InputSet {
  const Kernel* kernel = nullptr;
  Bindings layout;
  Scope scope;  ///< With the layout and the yields.
  std::size_t slot = 0;
  Bindings yields{};
  std::vector<Tolerance> tolerances{};
  std::optional<std::string> skipped{};  ///< Why it does not fit.
};

/// How a shape's inputs are made, and what they are for.
struct InputOptions {
  std::uint64_t seed = 0;
  bool with_reference = true;
  CacheMode cache = CacheMode::cold;
  double scale = 1;            ///< The deviation of fills that are the plain `normal`.
  bool reuses_memory = false;  ///< As in ShapePlan.
};

/// Whether its fill is `normal` with no numbers, by name or by default.
bool is_plain_normal(const Buffer& buffer, const BufferPlan& plan);

/// Sets up one shape, in each layout that is asked for, and plans programs on it.
class InputSets {
 public:
  InputSets(const TargetOptions& options, Builder& builder, Session& session, TimeLedger& ledger)
      : options_(options),
        builder_(&builder),
        session_(&session),
        ledger_(&ledger),
        planner_(builder, session.device()) {}

  /// Starts the builds that these candidates will need.
  void expect(const Kernel& kernel, const Shape& shape, std::span<const Candidate> candidates);

  /// Forgets the last shape's input sets.
  void begin(const Shape& shape, const InputOptions& inputs);

  /// The same, but the worker keeps them, so that plans on them can still run.
  void begin_another(const Shape& shape);

  /// The inputs for a variant's parameters, set up at its first use. Throws InputError when the
  /// reference, a generator or a step of `prepare` fails.
  const InputSet& inputs_for(const Kernel& kernel, const Bindings& parameters);

  /// Requests the candidate's builds; `complete` waits for them.
  Draft draft(const Candidate& candidate);
  void complete(Draft& draft);

  std::int64_t blocks_per_sm(const LaunchPlan& launch, Outcome& outcome);

  /// Warnings about outputs whose check proves little, such as one that is all zeros.
  Strings take_warnings() { return std::exchange(warnings_, {}); }

 private:
  std::optional<std::string> too_big(const std::vector<BufferPlan>& buffers) const;
  ProgramPlan plan_trusted(const Program& program, const InputSet& inputs);
  ShapePlan plan_inputs(InputSet& inputs, std::size_t steps, bool is_whole);
  Reply send(InputSet& inputs, ShapePlan plan);
  void find_yields(InputSet& inputs);
  void set_up(InputSet& inputs);

  TargetOptions options_;
  Builder* builder_;
  Session* session_;
  TimeLedger* ledger_;
  Planner planner_;
  Shape shape_;
  InputOptions inputs_;
  std::deque<InputSet> input_sets_;
  std::size_t held_slots_ = 0;
  std::map<std::string, std::int64_t> blocks_per_sm_;  // By function, block and shared memory.
  Strings warnings_;
};

}  // namespace ksweep
