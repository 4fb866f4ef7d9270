#include "worker/other_inputs.hpp"

#include <algorithm>

#include "worker/verifier.hpp"

namespace ksweep {
namespace {

constexpr std::uint64_t altered_bytes = 1 << 20;
constexpr std::uint64_t all_bytes = UINT64_MAX;

// Generators and `prepare` may have made one input from another, such as offsets from lengths.
bool derives_inputs(const ShapePlan& plan) {
  return !plan.prepare.empty() ||
         std::any_of(plan.buffers.begin(), plan.buffers.end(),
                     [](const BufferPlan& buffer) { return buffer.fill == FillKind::generator; });
}

bool is_random(const BufferPlan& buffer) {
  return buffer.fill == FillKind::normal || buffer.fill == FillKind::uniform;
}

double centre_of(const BufferPlan& buffer) {
  if (buffer.fill == FillKind::uniform) return (buffer.fill_a + buffer.fill_b) / 2;
  return buffer.fill == FillKind::normal ? buffer.fill_a : 0;
}

Task only_start(Task task, std::uint64_t bytes) {
  if (bytes != all_bytes) task.end = std::min<Bits>(task.end, 8 * bytes / task.format.bits);
  return task;
}

struct Alteration {
  int turn;
  bool redraws_floats;
  std::uint64_t float_bytes;
  std::uint64_t integer_bytes;
};

void alter(const Workspace& workspace, const Alteration& how) {
  const bool may_redraw = !derives_inputs(workspace.plan());
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < workspace.buffers().size(); ++i) {
    const BufferPlan& buffer = workspace.buffers()[i];
    if (buffer.role != Role::in && buffer.role != Role::inout) continue;
    const bool holds_floats = is_float(format_of(buffer.type));
    const std::uint64_t bytes = holds_floats ? how.float_bytes : how.integer_bytes;
    if (may_redraw && is_random(buffer) && (how.redraws_floats || !holds_floats)) {
      const Bits seed = scramble(workspace.plan().seed, how.turn);
      tasks.push_back(only_start(fill_task(buffer, workspace.live()[i], seed), bytes));
    } else if (holds_floats && buffer.fill != FillKind::constant &&
               buffer.fill != FillKind::sequence) {
      Task task = element_task(TaskKind::scale, buffer, workspace.live()[i]);
      task.other = workspace.pristine()[i];
      task.a = centre_of(buffer);
      task.b = 0.6 + 0.04 * how.turn;
      tasks.push_back(only_start(task, bytes));
    }
  }
  workspace.device().apply(tasks, nullptr);
}

void restore_start(const Workspace& workspace, std::uint64_t bytes) {
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < workspace.buffers().size(); ++i) {
    if (workspace.buffers()[i].role == Role::in)
      tasks.push_back(only_start(workspace.restore(i, workspace.live()), bytes));
  }
  workspace.device().apply(tasks, nullptr);
}

}  // namespace

void alter_start_of_inputs(const Workspace& workspace) {
  alter(workspace, {0, true, altered_bytes, altered_bytes});
}

void restore_altered(const Workspace& workspace) { restore_start(workspace, altered_bytes); }

void nudge_inputs(const Workspace& workspace, int turn) {
  alter(workspace, {turn + 1, false, all_bytes, 4 * sizeof(Chunk)});
}

void restore_inputs(const Workspace& workspace) { restore_start(workspace, all_bytes); }

}  // namespace ksweep
