#include "compare/joint_kernel.hpp"

#include "compile/source_scan.hpp"
#include "expr/print.hpp"
#include "model/dims.hpp"
#include "model/plan_buffers.hpp"
#include "model/program_formulas.hpp"
#include "results/import/tensors.hpp"
#include "targets/native/planner.hpp"

namespace ksweep {
namespace {

std::string side_name(std::size_t side, const std::string& name) {
  return (side == 0 ? "A " : "B ") + name;
}

// One side's buffers at a shape, and what fills them.
struct SideInputs {
  const Kernel* kernel;
  const Scope* shape;
  std::vector<BufferPlan> plans;
  std::vector<const Program*> generators{};
  std::vector<bool> is_generated{};  // A generator may read or write any buffer that it is given.

  SideInputs(const Kernel& own, const Scope& shape)
      : kernel(&own), shape(&shape), plans(plan_buffers(own, shape)), is_generated(plans.size()) {
    for (std::size_t i = 0; i < plans.size(); ++i) {
      const auto& generator = own.buffers[i].fill.generator;
      if (!generator) continue;
      generators.push_back(&*generator);
      is_generated[i] = true;
      for_each_buffer(*generator, [&](std::size_t given) { is_generated[given] = true; });
    }
  }

  Dims dims(std::size_t buffer) const { return dims_of(kernel->buffers[buffer], *shape); }

  // Empty unless a file fills it.
  std::string contents(std::size_t buffer) const {
    const auto& file = kernel->buffers[buffer].fill.file;
    return file ? read_tensor(*file, *shape, plans[buffer]) : "";
  }
};

// The position of A's buffer that starts out as B's does, before any generator runs.
std::optional<std::size_t> twin_of(std::size_t buffer, const SideInputs& a, const SideInputs& b) {
  const auto facts = [](const BufferPlan& plan) {
    return std::tie(plan.name, plan.type, plan.elements, plan.role, plan.fill, plan.fill_a,
                    plan.fill_b, plan.reset, plan.is_hot);
  };
  for (std::size_t i = 0; i < a.plans.size(); ++i) {
    if (facts(a.plans[i]) == facts(b.plans[buffer]) && a.dims(i) == b.dims(buffer) &&
        a.contents(i) == b.contents(buffer))
      return i;
  }
  return std::nullopt;
}

// All that a generator's config says, with buffers by name.
Strings recipe_of(const Program& generator, const Kernel& kernel) {
  Strings recipe = {std::to_string(static_cast<int>(generator.kind))};
  if (generator.python) recipe.push_back(generator.python->digest);
  for (const Macro& macro : generator.macros) recipe.push_back(macro.name);
  for (const Formula* formula : all_formulas(generator)) recipe.push_back(to_text(formula->expr));
  for (const Launch& launch : generator.launches) {
    recipe.push_back(fmt::format("{} {} {} {}", launch.entry_text, launch.grid.size(),
                                 launch.block.size(), launch.cluster.size()));
    for (const Argument& argument : launch.arguments) {
      for (const Member& member : argument) {
        const auto* scalar = std::get_if<ScalarArgument>(&member);
        recipe.emplace_back(scalar != nullptr ? name_of(scalar->type) : "buffer");
      }
    }
  }
  for_each_buffer(generator,
                  [&](std::size_t buffer) { recipe.push_back(kernel.buffers[buffer].name); });
  return recipe;
}

bool generate_alike(const SideInputs& a, const SideInputs& b) {
  const SystemHeaders none;
  SourceScanner scanner(none);
  const auto are_the_same = [&](const Program* ours, const Program* theirs) {
    if (recipe_of(*ours, *a.kernel) != recipe_of(*theirs, *b.kernel)) return false;
    if (ours->python) return true;
    const SourceScan code = scanner.scan(source_of(*ours));
    return code.complete && code.digest == scanner.scan(source_of(*theirs)).digest;
  };
  for (std::size_t i = 0; i < b.plans.size(); ++i) {
    if (b.is_generated[i] && !twin_of(i, a, b)) return false;
  }
  return std::equal(a.generators.begin(), a.generators.end(), b.generators.begin(),
                    b.generators.end(), are_the_same);
}

void renumber_buffers(Program& program, const std::vector<std::size_t>& positions) {
  for_each_buffer(program, [&](std::size_t& buffer) { buffer = positions[buffer]; });
}

}  // namespace

JointKernel::JointKernel(const Kernel& a, const Kernel& b, const Scope& shape) {
  const auto makes_own_inputs = [](const Kernel& one) {
    return one.runs_commands() || !one.prepare.empty() || !one.layout.empty() ||
           !one.neighbours.empty();
  };
  if (makes_own_inputs(a) || makes_own_inputs(b)) {
    apart_ = {&a, &b};
    return;
  }
  kernel_.where = b.where;
  kernel_.target = b.target;
  kernel_.buffers = a.buffers;
  const SideInputs ours(a, shape);
  const SideInputs theirs(b, shape);
  const bool shares_generated = generate_alike(ours, theirs);
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < b.buffers.size(); ++i) {
    const auto twin = twin_of(i, ours, theirs);
    const bool is_shared =
        twin && (shares_generated || !(ours.is_generated[*twin] || theirs.is_generated[i]));
    positions.push_back(is_shared ? *twin : kernel_.buffers.size());
    if (!is_shared) kernel_.buffers.push_back(b.buffers[i]);
  }
  for (std::size_t i = a.buffers.size(); i < kernel_.buffers.size(); ++i) {
    if (auto& generator = kernel_.buffers[i].fill.generator)
      renumber_buffers(*generator, positions);
  }
  for (Buffer& buffer : kernel_.buffers) buffer.expected.reset();
  for (const std::size_t side : {0, 1}) {
    for (Implementation implementation : (side == 0 ? a : b).implementations) {
      implementation.name = side_name(side, implementation.name);
      implementation.own_tolerances.clear();
      if (side == 1) renumber_buffers(implementation.program, positions);
      kernel_.implementations.push_back(std::move(implementation));
    }
  }
}

Candidate JointKernel::candidate(std::size_t side, const VariantName& name) const {
  if (const Kernel* own = apart_.at(side))
    return Space(*own).candidate(Space(*own).find(name).value());
  const Space space(kernel_, 2 * most_combinations);
  return space.candidate(
      space.find({side_name(side, name.implementation), name.parameters}).value());
}

}  // namespace ksweep
