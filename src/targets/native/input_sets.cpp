#include "targets/native/input_sets.hpp"

#include <algorithm>

#include "model/plan_buffers.hpp"
#include "model/program_formulas.hpp"
#include "results/import/tensors.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

[[noreturn]] void refuse(const Program& program, const Shape& shape, const Outcome& outcome) {
  program.where.fail(
      "it fails{}{} with status {}; correct it, since every variant depends on it:\n{}",
      shape.empty() ? "" : " at ", describe(shape), name_of(outcome.status), outcome.detail);
}

// As in ShapePlan::program.
const Program& trusted_program(const Kernel& kernel, std::size_t program_index) {
  const std::size_t buffers = kernel.buffers.size();
  if (program_index < buffers) return *kernel.buffers[program_index].fill.generator;
  if (program_index == buffers) return *kernel.reference;
  const std::size_t step = program_index - buffers - 1;
  return step < kernel.prepare.size() ? kernel.prepare[step].program
                                      : kernel.neighbours.at(step - kernel.prepare.size());
}

}  // namespace

bool is_plain_normal(const Buffer& buffer, const BufferPlan& plan) {
  return plan.fill == FillKind::normal && buffer.fill.numbers.empty() &&
         is_float(format_of(plan.type));
}

std::optional<std::string> InputSets::too_big(const std::vector<BufferPlan>& buffers) const {
  const double bytes = total_bytes(buffers);
  const std::uint64_t memory = session_->device().memory_bytes;
  if (bytes <= static_cast<double>(memory)) return std::nullopt;
  return fmt::format("its buffers need {} of memory, and the device has {}", format_bytes(bytes),
                     format_bytes(memory));
}

void InputSets::expect(const Kernel& kernel, const Shape& shape,
                       std::span<const Candidate> candidates) {
  session_->use_python(python_files(kernel));
  const Scope scope = program_scope(kernel, shape, session_->device().facts, options_.seed);
  if (too_big(plan_buffers(kernel, scope))) return;
  check_tensors(kernel, scope, options_.verify);
  for (const Program* program : trusted_programs(kernel, options_.verify))
    planner_.draft(kernel, *program, scope);
  for (const Candidate& candidate : candidates)
    planner_.draft(kernel, candidate.implementation->program, scope, candidate.parameters);
  builder_->start();
}

void InputSets::begin(const Shape& shape, const InputOptions& inputs) {
  inputs_ = inputs;
  held_slots_ = 0;
  begin_another(shape);
}

void InputSets::begin_another(const Shape& shape) {
  shape_ = shape;
  input_sets_.clear();
}

std::int64_t InputSets::blocks_per_sm(const LaunchPlan& launch, Outcome& outcome) {
  const auto& [grid, block, cluster, shared_memory] = launch.geometry;
  const std::string key = fmt::format("{} {} {} {}", launch.module, launch.symbol,
                                      block[0] * block[1] * block[2], shared_memory);
  if (const auto known = blocks_per_sm_.find(key); known != blocks_per_sm_.end())
    return known->second;
  const Reply reply = session_->call_without_shape(
      {.kind = Request::Kind::occupancy, .programs = {{{launch}, {}}}});
  outcome = reply.outcomes[0];
  if (outcome.ok()) blocks_per_sm_[key] = reply.blocks_per_sm;
  return reply.blocks_per_sm;
}

Draft InputSets::draft(const Candidate& candidate) {
  const InputSet& inputs = inputs_for(*candidate.kernel, candidate.parameters);
  const Program& program = candidate.implementation->program;
  if (inputs.skipped) {
    const std::string reason = "past a device limit: its layout does not fit: " + *inputs.skipped;
    return {.program = &program, .scope = {}, .outcome = {Status::excluded, reason}};
  }
  Draft draft = planner_.draft(*candidate.kernel, program, inputs.scope, candidate.parameters);
  draft.plan.slot = inputs.slot;
  for (const auto& [buffer, spec] : candidate.implementation->own_tolerances) {
    if (draft.plan.tolerances.empty()) draft.plan.tolerances = inputs.tolerances;
    draft.plan.tolerances[buffer] = with_spec(inputs.tolerances[buffer], spec, inputs.scope);
  }
  return draft;
}

void InputSets::complete(Draft& draft) {
  const auto phase = ledger_->phase("waiting for the compiler");
  builder_->start();
  for (const BuildTicket& ticket : draft.tickets) {
    if (const auto& module = wait_for(ticket).module) session_->add_module(module);
  }
  planner_.complete(draft, [&](const LaunchPlan& launch, const Build& /*build*/, Outcome& outcome) {
    return blocks_per_sm(launch, outcome);
  });
}

ProgramPlan InputSets::plan_trusted(const Program& program, const InputSet& inputs) {
  Draft draft = planner_.draft(*inputs.kernel, program, inputs.scope);
  complete(draft);
  if (!draft.outcome.ok()) refuse(program, shape_, draft.outcome);
  return draft.plan;
}

// Without `is_whole`, only the buffers that the first `steps` use are allocated.
ShapePlan InputSets::plan_inputs(InputSet& inputs, std::size_t steps, bool is_whole) {
  const Kernel& kernel = *inputs.kernel;
  ShapePlan plan = {.buffers = plan_buffers(kernel, inputs.scope),
                    .seed = inputs_.seed,
                    .cache = is_whole ? inputs_.cache : CacheMode::cold,
                    .reuses_memory = inputs_.reuses_memory,
                    .checks_samples = options_.verify,
                    .trusts_reference = inputs_.scale != 1};
  std::vector<bool> is_used(plan.buffers.size(), is_whole);
  for (std::size_t i = 0; i < steps; ++i)
    for_each_buffer(kernel.prepare[i].program, [&](std::size_t buffer) { is_used[buffer] = true; });
  for (std::size_t i = 0; i < plan.buffers.size(); ++i) {
    BufferPlan& buffer = plan.buffers[i];
    if (!is_used[i] && !buffer.is_yield) buffer.elements = 0;
    if (is_plain_normal(kernel.buffers[i], buffer)) buffer.fill_b = inputs_.scale;
    // Generators run after the steps.
    if (!is_whole && buffer.fill == FillKind::generator) buffer.fill = FillKind::zeros;
  }
  if ((inputs.skipped = too_big(plan.buffers))) return plan;

  for (std::size_t i = 0; i < steps; ++i)
    plan.prepare.push_back(plan_trusted(kernel.prepare[i].program, inputs));
  for (std::size_t i = 0; i < plan.buffers.size(); ++i) {
    const Fill& fill = kernel.buffers[i].fill;
    BufferPlan& buffer = plan.buffers[i];
    if (buffer.fill == FillKind::generator)
      buffer.generator = plan_trusted(*fill.generator, inputs);
    if (fill.file && is_used[i]) buffer.contents = read_tensor(*fill.file, inputs.scope, buffer);
    if (const auto& file = kernel.buffers[i].expected; file && is_whole && inputs_.with_reference) {
      buffer.expected = read_tensor(*file, inputs.scope, buffer);
      plan.has_expected = true;
    }
  }
  return plan;
}

Reply InputSets::send(InputSet& inputs, ShapePlan plan) {
  if (inputs.skipped) return {};
  try {
    Reply reply = session_->prepare(inputs.slot, std::move(plan));
    if (!reply.skipped.empty()) inputs.skipped = reply.skipped;
    return reply;
  } catch (const WorkerLost& lost) {
    if (!inputs.kernel->reference && lost.program_index == inputs.kernel->buffers.size()) {
      inputs.kernel->where.fail(
          "no variant can match \"expected\" at {}; save it without NaN, or mask those:\n{}",
          describe(shape_), lost.outcome.detail);
    }
    refuse(trusted_program(*inputs.kernel, lost.program_index), shape_, lost.outcome);
  }
}

// Buffer sizes can depend on the values that prepare steps yield. So each such step first runs
// alone, on just its own buffers.
void InputSets::find_yields(InputSet& inputs) {
  const Kernel& kernel = *inputs.kernel;
  for (std::size_t step = 0; step < kernel.prepare.size(); ++step) {
    if (kernel.prepare[step].yields.empty()) continue;
    const Reply reply = send(inputs, plan_inputs(inputs, step + 1, false));
    if (inputs.skipped) return;
    for (const std::size_t buffer : kernel.prepare[step].yields)
      inputs.yields.push_back({kernel.buffers[buffer].name, reply.yields.at(inputs.yields.size())});
    inputs.scope.set_all(inputs.yields);
  }
}

void InputSets::set_up(InputSet& inputs) {
  const auto phase = ledger_->phase("inputs and reference");
  const Kernel& kernel = *inputs.kernel;
  find_yields(inputs);
  if (inputs.skipped) return;
  ShapePlan plan = plan_inputs(inputs, kernel.prepare.size(), true);
  if (inputs_.with_reference && kernel.reference && !inputs.skipped)
    plan.reference = plan_trusted(*kernel.reference, inputs);
  if (plan.verifies()) plan_masks(kernel, inputs.scope, plan.buffers);
  if (inputs_.cache == CacheMode::layer && !inputs.skipped) {
    for (const Program& neighbour : kernel.neighbours)
      plan.neighbours.push_back(plan_trusted(neighbour, inputs));
  }
  for (const BufferPlan& buffer : plan.buffers) inputs.tolerances.push_back(buffer.tolerance);
  const Reply reply = send(inputs, std::move(plan));
  warnings_.insert(warnings_.end(), reply.warnings.begin(), reply.warnings.end());
  for (std::size_t i = 0; i < reply.yields.size(); ++i) {
    if (Value(reply.yields[i]) == inputs.yields[i].value) continue;
    kernel.where.fail(
        "prepare: it yields {} and then {} at {}; make it depend only on the shape and run.seed",
        describe({inputs.yields[i]}), reply.yields[i], describe(shape_));
  }
}

const InputSet& InputSets::inputs_for(const Kernel& kernel, const Bindings& parameters) {
  Bindings layout = kernel.layout;
  for (auto& [name, value] : layout) value = *find_value(parameters, name);
  for (const InputSet& inputs : input_sets_) {
    if (inputs.kernel == &kernel && inputs.layout == layout) return inputs;
  }
  session_->use_python(python_files(kernel));
  InputSet inputs{&kernel, layout,
                  program_scope(kernel, shape_, session_->device().facts, inputs_.seed),
                  held_slots_};
  inputs.scope.set_all(layout);
  set_up(inputs);
  held_slots_ += inputs.skipped ? 0 : 1;
  return input_sets_.emplace_back(std::move(inputs));
}

}  // namespace ksweep
