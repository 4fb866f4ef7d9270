#include "compare/joint_kernel.hpp"

#include "model/plan_buffers.hpp"
#include "model/program_formulas.hpp"

namespace ksweep {
namespace {

std::string side_name(std::size_t side, const std::string& name) {
  return (side == 0 ? "A " : "B ") + name;
}

bool are_alike(const BufferPlan& a, const BufferPlan& b) {
  const auto facts = [](const BufferPlan& plan) {
    return std::tie(plan.name, plan.type, plan.elements, plan.role, plan.fill, plan.fill_a,
                    plan.fill_b, plan.reset);
  };
  return facts(a) == facts(b);
}

bool have_one_origin(const Fill& a, const Fill& b) {
  if (a.kind == FillKind::file) return try_read_file(a.file) == try_read_file(b.file);
  return !a.generator || try_read_file(a.generator->source) == try_read_file(b.generator->source);
}

void renumber_buffers(Program& program, const std::vector<std::size_t>& positions) {
  for_each_buffer(program, [&](std::size_t& buffer) { buffer = positions[buffer]; });
}

}  // namespace

JointKernel::JointKernel(const Kernel& a, const Kernel& b, const Scope& shape) {
  const auto makes_own_inputs = [](const Kernel& one) {
    return one.runs_commands() || !one.prepare.empty() || !one.layout.empty();
  };
  if (makes_own_inputs(a) || makes_own_inputs(b)) {
    apart_ = {&a, &b};
    return;
  }
  kernel_.where = b.where;
  kernel_.target = b.target;
  kernel_.buffers = a.buffers;
  const std::vector<BufferPlan> ours = plan_buffers(a, shape);
  const std::vector<BufferPlan> theirs = plan_buffers(b, shape);
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    std::size_t twin = 0;
    while (twin < ours.size() && !(are_alike(ours[twin], theirs[i]) &&
                                   have_one_origin(a.buffers[twin].fill, b.buffers[i].fill)))
      ++twin;
    positions.push_back(twin < ours.size() ? twin : kernel_.buffers.size());
    if (twin == ours.size()) kernel_.buffers.push_back(b.buffers[i]);
  }
  for (std::size_t i = ours.size(); i < kernel_.buffers.size(); ++i) {
    if (auto& generator = kernel_.buffers[i].fill.generator)
      renumber_buffers(*generator, positions);
  }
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
