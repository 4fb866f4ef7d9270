#include "targets/native/sanitizer_process.hpp"

#include <algorithm>

#include "targets/native/sanitizer_log.hpp"

namespace ksweep {
namespace {

// Racecheck sees only races within a block, and takes about a second for three million accesses to
// shared memory. So of a large grid, a corner is enough. Nothing where all grids are small.
std::optional<ProgramPlan> corner_of(ProgramPlan plan) {
  constexpr std::int64_t most_blocks_whole = 256;
  constexpr std::int64_t blocks_in_a_corner = 32;
  bool is_cut = false;
  for (LaunchPlan& launch : plan.launches) {
    auto& [grid, block, cluster, shared_memory] = launch.geometry;
    const auto blocks = [&grid = grid] { return grid[0] * grid[1] * grid[2]; };
    if (blocks() <= most_blocks_whole) continue;
    is_cut = true;
    for (std::size_t axis = grid.size(); axis-- > 0;) {
      const std::int64_t others = blocks() / grid[axis];
      const std::int64_t clusters =
          std::max<std::int64_t>(blocks_in_a_corner / others / cluster[axis], 1);
      grid[axis] = std::min(grid[axis], clusters * cluster[axis]);
    }
  }
  return is_cut ? std::optional(std::move(plan)) : std::nullopt;
}

bool is_clean(const Certificate& verdict) {
  return verdict.outcome.ok() && verdict.warnings.empty();
}

}  // namespace

std::string inputs_of(const SanitizeOrder& order) {
  std::string text = describe(order.shape);
  for (const Binding& parameter : order.candidate.kernel->layout)
    text += " " + to_literal(*find_value(order.candidate.parameters, parameter.name));
  return text + ".";
}

SanitizerProcess::SanitizerProcess(DeviceKind kind, const TargetOptions& options, Builder& builder,
                                   const BuildTicket& support, fs::path log)
    : seed_(options.seed),
      log_(std::move(log)),
      session_(kind, options, ledger_),
      input_sets_(options, builder, session_, ledger_) {
  session_.set_support(support);
}

ProgramPlan SanitizerProcess::plan(const SanitizeOrder& order) {
  // One layout at a time, since several processes share the GPU's memory.
  if (std::exchange(held_inputs_, inputs_of(order)) != inputs_of(order))
    input_sets_.begin(order.shape, {.seed = seed_});
  Draft draft = input_sets_.draft(order.candidate);
  input_sets_.complete(draft);
  if (!draft.outcome.ok()) throw MachineError("{}", draft.outcome.detail);
  return std::move(draft.plan);
}

Certificate SanitizerProcess::launch(SanitizerTool tool, const ProgramPlan& plan,
                                     bool checks_outputs) {
  const auto logged = [&] { return try_read_file(log_).value_or(""); };
  const std::size_t seen = logged().size();
  Outcome outcome;
  try {
    outcome = session_.call({.kind = Request::Kind::launch_once, .programs = {plan}}).outcomes[0];
  } catch (const WorkerLost& lost) {
    outcome = lost.outcome;
  }
  if (!checks_outputs && outcome.status == Status::wrong) outcome = {};
  const std::string text = logged();
  Certificate verdict = sanitizer_verdict(tool, outcome, text.substr(std::min(seen, text.size())));
  // The tool prints only so many errors, and may report a race in one function only once.
  if (!is_clean(verdict)) {
    session_.forget_worker();
    held_inputs_.clear();
  }
  return verdict;
}

Certificate SanitizerProcess::judge(const SanitizeOrder& order) {
  const auto corner =
      order.tool == SanitizerTool::racecheck ? corner_of(plan(order)) : std::nullopt;
  Certificate first = corner ? launch(order.tool, *corner, false) : Certificate();
  if (corner && is_clean(first)) return first;
  // Only a whole launch shows whether a race spoils the output, or whether the cut caused a crash.
  const Certificate whole = launch(order.tool, plan(order), true);
  return whole.outcome.ok() && first.has_hazard ? first : whole;
}

}  // namespace ksweep
