#include "worker/workspace.hpp"

#include <bit>

#include "support/error.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

bool has_contents(const BufferPlan& buffer) { return buffer.fill != FillKind::none; }
bool is_checked(const BufferPlan& buffer) { return is_checked_output(buffer.role); }
bool never(const BufferPlan& /*buffer*/) { return false; }

}  // namespace

OutOfMemory::OutOfMemory(std::uint64_t needed, std::uint64_t available)
    : std::runtime_error(
          fmt::format("it needs {} of memory, with the copies for verification, and {} is free",
                      format_bytes(needed), format_bytes(available))) {}

std::span<BoundLaunch> LoadedProgram::on(const BufferSet& buffers) {
  if (bound_to_ == buffers.base) return launches_;
  for (BoundLaunch& launch : launches_) {
    const LaunchPlan& plan = launch.plan();
    for (std::size_t i = 0; i < plan.arguments.size(); ++i) {
      const ArgumentPlan& argument = plan.arguments[i];
      if (argument.bytes == tensor_map_bytes) {
        const TensorMapPlan& map = plan.tensor_maps[argument.bits];
        device_->encode_tensor_map(map, buffers[map.buffer], launch.member(i));
        continue;
      }
      const std::uint64_t bits = argument.buffer < 0
                                     ? argument.bits
                                     : std::bit_cast<std::uint64_t>(buffers[argument.buffer]);
      std::memcpy(launch.member(i), &bits, argument.bytes);
    }
  }
  bound_to_ = buffers.base;
  return launches_;
}

void Loader::add(Module module) {
  const std::string digest = module.digest;
  modules_[digest] = std::move(module);
}

void* Loader::find_function(std::size_t program_index, const LaunchPlan& launch) {
  // Loading runs a host module's static initialisers, which can crash.
  heartbeat_->store({.program_index = program_index});
  return device_->find_function(modules_.at(launch.module), launch);
}

LoadedProgram Loader::load(std::size_t program_index, const ProgramPlan& plan) {
  std::vector<BoundLaunch> launches;
  for (const LaunchPlan& launch : plan.launches) {
    launches.emplace_back(launch, find_function(program_index, launch));
  }
  return {*device_, std::move(launches)};
}

Workspace::Workspace(Device& device, ShapePlan plan)
    : device_(&device),
      plan_(std::move(plan)),
      live_layout_(plan_.buffers, guard_bytes),
      pristine_layout_(plan_.buffers, 0, has_contents),
      expected_layout_(plan_.buffers, 0, plan_.verifies() ? is_checked : never) {
  // Room for code, stacks, tallies and profiler buffers.
  constexpr std::uint64_t reserve = 128 << 20;
  const std::uint64_t master_bytes = pristine_layout_.bytes + expected_layout_.bytes;
  const std::uint64_t needed = live_layout_.bytes + master_bytes + reserve;
  const std::uint64_t available = device.free_bytes();
  if (needed <= available) {
    live_ = device.allocate(live_layout_.bytes + sizeof(Chunk));
    masters_ = device.allocate(master_bytes + sizeof(Chunk));
  }
  if (!live_ || !masters_) throw OutOfMemory(needed, available);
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

void Workspace::blank_masked() const {
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < plan_.buffers.size(); ++i) {
    const BufferPlan& buffer = plan_.buffers[i];
    if (buffer.mask < 0) continue;
    Task& task = tasks.emplace_back(element_task(TaskKind::blank, buffer, live()[i]));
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

Tally* Workspace::fresh_tallies(std::size_t count) {
  if (count > tally_capacity_ || !tallies_) {
    tally_capacity_ = std::max<std::size_t>(count, 4096);
    tallies_ = device_->allocate(tally_capacity_ * sizeof(Tally) + sizeof(Chunk));
    if (!tallies_) throw MachineError("the device's memory ran out; free some and run again");
  }
  device_->apply({{set_bytes(tallies_.get(), count * sizeof(Tally), 0)}}, nullptr);
  return reinterpret_cast<Tally*>(tallies_.get());
}

std::vector<Tally> Workspace::read_tallies(std::size_t count) const {
  // At least one is read, so that the call always waits for the device.
  std::vector<Tally> tallies(std::max<std::size_t>(count, 1));
  device_->download(tallies.data(), tallies_.get(), tallies.size() * sizeof(Tally));
  tallies.resize(count);
  return tallies;
}

std::vector<Tally> Workspace::tally(std::vector<Task> tasks) {
  for (unsigned i = 0; i < tasks.size(); ++i) tasks[i].tally = i;
  device_->apply(tasks, fresh_tallies(tasks.size()));
  return read_tallies(tasks.size());
}

Bits Workspace::master_checksum() {
  const Task task{.kind = TaskKind::checksum,
                  .data = masters_.get(),
                  .end = pristine_layout_.bytes + expected_layout_.bytes};
  return tally({task})[0].counts[checksum_value];
}

}  // namespace ksweep
