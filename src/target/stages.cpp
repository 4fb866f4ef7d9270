#include "target/stages.hpp"

#include <algorithm>

#include "config/program_formulas.hpp"
#include "target/npy.hpp"
#include "target/plan_buffers.hpp"

namespace ksweep {
namespace {

[[noreturn]] void refuse(const Program& program, const Shape& shape, const Outcome& outcome) {
  program.where.fail(
      "it fails{}{} with status {}; correct it, since every variant depends on it:\n{}",
      shape.empty() ? "" : " at ", describe(shape), name_of(outcome.status), outcome.detail);
}

// As in ShapePlan::program.
const Program& trusted_program(const Kernel& kernel, std::size_t subject) {
  const std::size_t buffers = kernel.buffers.size();
  if (subject < buffers) return *kernel.buffers[subject].fill.generator;
  return subject == buffers ? *kernel.reference : kernel.prepare.at(subject - buffers - 1).program;
}

}  // namespace

std::optional<std::string> Stages::too_big(const std::vector<BufferPlan>& buffers) const {
  const double bytes = total_bytes(buffers);
  const std::uint64_t memory = session_->device().memory_bytes;
  if (bytes <= static_cast<double>(memory)) return std::nullopt;
  return fmt::format("its buffers need {} of memory, and the device has {}", format_bytes(bytes),
                     format_bytes(memory));
}

void Stages::expect(const Kernel& kernel, const Shape& shape,
                    std::span<const Candidate> candidates) {
  const Scope scope = program_scope(kernel, shape, session_->device().facts, options_.seed);
  if (too_big(plan_buffers(kernel, scope))) return;
  for (const Program* program : trusted_programs(kernel, options_.verify))
    planner_.draft(kernel, *program, scope);
  for (const Candidate& candidate : candidates)
    planner_.draft(kernel, candidate.implementation->program, scope, candidate.parameters);
  builder_->start();
}

void Stages::begin(const Shape& shape, bool with_reference) {
  shape_ = shape;
  with_reference_ = with_reference;
  stages_.clear();
}

std::int64_t Stages::blocks_per_sm(const LaunchPlan& launch, Outcome& outcome) {
  const Reply reply = session_->call_without_shape(
      {.kind = Request::Kind::occupancy, .programs = {{{launch}, {}}}});
  outcome = reply.outcomes[0];
  return reply.blocks_per_sm;
}

Draft Stages::draft(const Candidate& candidate) {
  const Stage& stage = stage_for(*candidate.kernel, candidate.parameters);
  const Program& program = candidate.implementation->program;
  if (stage.skipped) {
    const std::string reason = "past a device limit: its layout does not fit: " + *stage.skipped;
    return {.program = &program, .scope = {}, .outcome = {Status::excluded, reason}};
  }
  Draft draft = planner_.draft(*candidate.kernel, program, stage.scope, candidate.parameters);
  draft.plan.slot = stage.slot;
  for (const auto& [buffer, spec] : candidate.implementation->own_tolerances) {
    if (draft.plan.tolerances.empty()) draft.plan.tolerances = stage.tolerances;
    draft.plan.tolerances[buffer] = with_spec(stage.tolerances[buffer], spec);
  }
  return draft;
}

void Stages::complete(Draft& draft) {
  const auto phase = ledger_->phase("waiting for the compiler");
  builder_->start();
  for (const BuildTicket& ticket : draft.tickets) {
    if (const auto& module = wait_for(ticket).module) session_->add_module(module);
  }
  planner_.complete(draft, [&](const LaunchPlan& launch, const Build& /*build*/, Outcome& outcome) {
    return blocks_per_sm(launch, outcome);
  });
}

ProgramPlan Stages::plan_trusted(const Program& program, const Stage& stage) {
  Draft draft = planner_.draft(*stage.kernel, program, stage.scope);
  complete(draft);
  if (!draft.outcome.ok()) refuse(program, shape_, draft.outcome);
  return draft.plan;
}

// Unless it is whole, only the buffers that the first steps are given take room.
ShapePlan Stages::plan_inputs(Stage& stage, std::size_t steps, bool is_whole) {
  const Kernel& kernel = *stage.kernel;
  ShapePlan plan = {plan_buffers(kernel, stage.scope),
                    {},
                    options_.seed,
                    is_whole ? options_.cache : CacheMode::cold};
  std::vector<bool> is_used(plan.buffers.size(), is_whole);
  for (std::size_t i = 0; i < steps; ++i)
    for_each_buffer(kernel.prepare[i].program, [&](std::size_t buffer) { is_used[buffer] = true; });
  for (std::size_t i = 0; i < plan.buffers.size(); ++i) {
    BufferPlan& buffer = plan.buffers[i];
    if (!is_used[i] && !buffer.is_yield) buffer.elements = 0;
    // Generators run after the steps.
    if (!is_whole && buffer.fill == FillKind::generator) buffer.fill = FillKind::zeros;
  }
  if ((stage.skipped = too_big(plan.buffers))) return plan;

  for (std::size_t i = 0; i < steps; ++i)
    plan.prepare.push_back(plan_trusted(kernel.prepare[i].program, stage));
  for (std::size_t i = 0; i < plan.buffers.size(); ++i) {
    const Fill& fill = kernel.buffers[i].fill;
    BufferPlan& buffer = plan.buffers[i];
    if (buffer.fill == FillKind::generator) buffer.generator = plan_trusted(*fill.generator, stage);
    if (buffer.fill == FillKind::file && is_used[i])
      buffer.contents = read_npy(fill.file, buffer.type, buffer.elements, fill.where);
  }
  return plan;
}

Reply Stages::send(Stage& stage, ShapePlan plan) {
  if (stage.skipped) return {};
  try {
    Reply reply = session_->prepare(stage.slot, std::move(plan));
    if (!reply.skipped.empty()) stage.skipped = reply.skipped;
    return reply;
  } catch (const WorkerLost& lost) {
    refuse(trusted_program(*stage.kernel, lost.subject), shape_, lost.outcome);
  }
}

// Sizes wait for yields, so each step that has some first runs on its own buffers alone.
void Stages::find_yields(Stage& stage) {
  const Kernel& kernel = *stage.kernel;
  for (std::size_t step = 0; step < kernel.prepare.size(); ++step) {
    if (kernel.prepare[step].yields.empty()) continue;
    const Reply reply = send(stage, plan_inputs(stage, step + 1, false));
    if (stage.skipped) return;
    for (const std::size_t buffer : kernel.prepare[step].yields)
      stage.yields.push_back({kernel.buffers[buffer].name, reply.yields.at(stage.yields.size())});
    stage.scope.set_all(stage.yields);
  }
}

void Stages::set_up(Stage& stage) {
  const auto phase = ledger_->phase("inputs and reference");
  const Kernel& kernel = *stage.kernel;
  find_yields(stage);
  if (stage.skipped) return;
  ShapePlan plan = plan_inputs(stage, kernel.prepare.size(), true);
  if (with_reference_ && kernel.reference && !stage.skipped) {
    plan.reference = plan_trusted(*kernel.reference, stage);
    plan_masks(kernel, stage.scope, plan.buffers);
  }
  for (const BufferPlan& buffer : plan.buffers) stage.tolerances.push_back(buffer.tolerance);
  const Reply reply = send(stage, std::move(plan));
  warnings_.insert(warnings_.end(), reply.warnings.begin(), reply.warnings.end());
  for (std::size_t i = 0; i < reply.yields.size(); ++i) {
    if (Value(reply.yields[i]) == stage.yields[i].value) continue;
    kernel.where.fail(
        "prepare: it yields {} and then {} at {}; make it depend only on the shape and run.seed",
        describe({stage.yields[i]}), reply.yields[i], describe(shape_));
  }
}

const Stage& Stages::stage_for(const Kernel& kernel, const Bindings& parameters) {
  Bindings layout = kernel.layout;
  for (auto& [name, value] : layout) value = *find_value(parameters, name);
  std::size_t held = 0;
  for (const Stage& stage : stages_) {
    if (stage.kernel == &kernel && stage.layout == layout) return stage;
    held += stage.skipped ? 0 : 1;
  }
  Stage stage{&kernel, layout,
              program_scope(kernel, shape_, session_->device().facts, options_.seed), held};
  stage.scope.set_all(layout);
  set_up(stage);
  return stages_.emplace_back(std::move(stage));
}

}  // namespace ksweep
