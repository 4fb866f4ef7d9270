#include "worker/workspace.hpp"

#include <utility>

namespace ksweep {
namespace {

bool has_contents(const BufferPlan& buffer) { return buffer.fill != FillKind::none; }
bool is_checked(const BufferPlan& buffer) { return is_checked_output(buffer.role); }
bool never(const BufferPlan& /*buffer*/) { return false; }

// Keeps the buffers' alignment, and changes their place within a page.
constexpr std::uint64_t shift_bytes = guard_bytes + 512;

unsigned char guard_pattern(GuardFill fill, std::size_t buffer, Role role) {
  constexpr unsigned char not_a_number = 0xFF;
  if (role == Role::in && fill == GuardFill::usual) return not_a_number;
  if (role == Role::in) return fill == GuardFill::largest ? 0x7B : 0xFB;
  // Different from buffer to buffer, so that an overrun which copies one zone to another shows.
  return fill == GuardFill::usual ? 0x41 + buffer % 13 : not_a_number;
}

}  // namespace

Workspace::Workspace(Device& device, Tallies& tallies, MemoryPool& pool, ShapePlan plan)
    : device_(&device),
      tallies_(&tallies),
      pool_(&pool),
      plan_(std::move(plan)),
      live_layout_(plan_.buffers, guard_bytes),
      pristine_layout_(plan_.buffers, 0, has_contents),
      expected_layout_(plan_.buffers, 0, plan_.verifies() ? is_checked : never) {
  std::vector<Memory> blocks = pool.take({live_bytes(), master_bytes()}, plan_.reuses_memory);
  live_ = std::move(blocks[0]);
  masters_ = std::move(blocks[1]);
}

Memory Workspace::borrow(std::uint64_t bytes) const {
  return std::move(pool_->take({bytes}, plan_.reuses_memory)[0]);
}

std::uint64_t Workspace::live_bytes() const { return live_layout_.bytes + shift_bytes; }

std::array<Task, 2> Workspace::guards(std::size_t buffer, const BufferSet& set,
                                      std::uint64_t bytes) const {
  const BufferPlan& plan = plan_.buffers[buffer];
  const unsigned char pattern = guard_pattern(guard_fill_, buffer, plan.role);
  const std::uint64_t tail = plan.bytes() % sizeof(Chunk);
  Task after = set_bytes(set[buffer] + plan.bytes() - tail, bytes, pattern);
  after.first = tail;
  return {set_bytes(set[buffer] - bytes, bytes, pattern), after};
}

void Workspace::lay_guards(const BufferSet& set, std::uint64_t bytes) const {
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < plan_.buffers.size(); ++i) {
    for (const Task& task : guards(i, set, bytes)) tasks.push_back(task);
  }
  device_->apply(tasks, nullptr);
}

void Workspace::set_guard_fill(GuardFill fill) {
  if (std::exchange(guard_fill_, fill) != fill) lay_guards(live(), guard_bytes);
}

void Workspace::move() {
  shift_ = shift_bytes - shift_;
  lay_guards(live(), guard_bytes);
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < plan_.buffers.size(); ++i) {
    if (plan_.buffers[i].role == Role::in) tasks.push_back(restore(i, live()));
  }
  device_->apply(tasks, nullptr);
}

Task Workspace::restore(std::size_t buffer, const BufferSet& set) const {
  const BufferPlan& plan = plan_.buffers[buffer];
  if (has_contents(plan)) return copy_bytes(set[buffer], pristine()[buffer], plan.bytes());
  if (has_nan(format_of(plan.type)) || !is_checked(plan) || !plan_.verifies()) {
    return set_bytes(set[buffer], plan.bytes(), 0xFF);
  }
  Task task = element_task(TaskKind::disguise, plan, set[buffer]);
  task.other = expected()[buffer];
  return task;
}

void Workspace::restore_writable(const BufferSet& set) const {
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < plan_.buffers.size(); ++i) {
    if (plan_.buffers[i].role != Role::in) tasks.push_back(restore(i, set));
  }
  device_->apply(tasks, nullptr);
}

std::vector<Task> Workspace::hot_writes(const BufferSet& set) const {
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < plan_.buffers.size(); ++i) {
    if (plan_.buffers[i].is_hot) tasks.push_back(restore(i, set));
  }
  return tasks;
}

void Workspace::blank_masked(const BufferSet& set) const {
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < plan_.buffers.size(); ++i) {
    const BufferPlan& buffer = plan_.buffers[i];
    if (buffer.mask < 0) continue;
    Task& task = tasks.emplace_back(element_task(TaskKind::blank, buffer, set[i]));
    task.other = pristine()[buffer.mask];
    task.run_length = buffer.elements / plan_.buffers[buffer.mask].elements;
  }
  device_->apply(tasks, nullptr);
}

std::vector<std::int64_t> Workspace::read_yields() const {
  std::vector<std::int64_t> yields;
  for (std::size_t i = 0; i < plan_.buffers.size(); ++i) {
    if (plan_.buffers[i].is_yield)
      device_->download(&yields.emplace_back(), pristine()[i], sizeof(std::int64_t));
  }
  return yields;
}

Bits Workspace::master_checksum() const {
  const Task task{.kind = TaskKind::checksum, .data = masters_.get(), .end = master_bytes()};
  return tally({task})[0].counts[checksum_value];
}

}  // namespace ksweep
