#include "worker/layers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ksweep {
namespace {

// Layers are counted by the memory that they move, in sizes of L2. The untimed ones fill the cache
// with the dirty lines of a long run, and the timed ones average the clock's ticks and the noise.
constexpr double untimed_l2_sizes = 1.25;
constexpr double timed_l2_sizes = 8;
constexpr double most_timed_us = 2000;

std::size_t layers_to_move(double l2_sizes, const DeviceFacts& device, std::uint64_t set_bytes) {
  const double each =
      neighbour_share_of_l2 + static_cast<double>(set_bytes) / static_cast<double>(device.l2_bytes);
  return static_cast<std::size_t>(std::max(1.0, std::round(l2_sizes / each)));
}

// Equal for programs that launch the same code in the same way.
std::string launch_key(const ProgramPlan& program) {
  std::string key;
  const auto out = std::back_inserter(key);
  for (const LaunchPlan& launch : program.launches) {
    const auto& [grid, block, cluster, shared_memory] = launch.geometry;
    fmt::format_to(out, "{} {} {} {} {} {} {} {};", launch.module, launch.symbol,
                   fmt::join(grid, ","), fmt::join(block, ","), fmt::join(cluster, ","),
                   shared_memory, launch.attributes.pdl, launch.attributes.cooperative);
    for (const ArgumentPlan& argument : launch.arguments)
      fmt::format_to(out, "{} {};", argument.buffer, argument.bits);
    for (const TensorMapPlan& map : launch.tensor_maps) {
      fmt::format_to(out, "{} {} {} {} {} {};", map.buffer, fmt::join(map.size, ","),
                     fmt::join(map.stride_bytes, ","), fmt::join(map.box, ","), map.swizzle,
                     map.l2_promotion);
    }
  }
  return key;
}

}  // namespace

std::size_t Layers::sets_wanted(const DeviceFacts& device, std::uint64_t set_bytes) {
  if (device.arch == 0) return 1;
  return layers_to_move(untimed_l2_sizes, device, set_bytes) +
         layers_to_move(timed_l2_sizes, device, set_bytes);
}

Layers::Layers(Workspace& workspace, Loader& loader, const DeviceFacts& device,
               std::vector<BufferSet> sets)
    : workspace_(&workspace),
      loader_(&loader),
      sets_(std::move(sets)),
      own_layout_(sets_.back().layout),
      untimed_(layers_to_move(untimed_l2_sizes, device, sets_[0].layout->bytes)) {}

// Each layer copies from a place of its own. One source for all would stay in L2 only while the
// variant is left out, and its misses would count as the variant's.
Task Layers::hot_write(std::size_t buffer, const BufferSet& set) const {
  Task task = workspace_->restore(buffer, set);
  if (const unsigned char* own = set.base + own_layout_->offsets[buffer]; own != set[buffer])
    task.other = own;
  return task;
}

// The config's neighbours write the hot buffers that they are given. ksweep writes the others.
Neighbour Layers::neighbour_on(std::size_t program_index, const BufferSet& set) {
  const std::vector<ProgramPlan>& programs = workspace_->plan().neighbours;
  Neighbour neighbour;
  for (std::size_t i = 0; i < workspace_->buffers().size(); ++i) {
    const auto takes_it = [&](const ProgramPlan& program) { return is_given(program, i); };
    if (workspace_->buffers()[i].is_hot && std::none_of(programs.begin(), programs.end(), takes_it))
      neighbour.hot_writes.push_back(hot_write(i, set));
  }
  for (const ProgramPlan& plan : programs) {
    LoadedProgram program = loader_->load(program_index, plan);
    for (const BoundLaunch& launch : program.on(set)) neighbour.launches.push_back(launch);
  }
  return neighbour;
}

void Layers::run_neighbours(std::size_t program_index, const BufferSet& set) {
  auto [hot_writes, launches] = neighbour_on(program_index, set);
  workspace_->device().apply(hot_writes, nullptr);
  for (BoundLaunch& launch : launches) workspace_->device().run(program_index, {&launch, 1});
}

// A kernel that computes for long on little memory needs fewer layers than its size suggests.
void Layers::make_loop(std::size_t program_index, LoadedProgram& program) {
  Device& device = workspace_->device();
  run_neighbours(program_index, sets_[0]);
  device.run(program_index, program.on(sets_[0]));  // A library sets itself up in its first call.
  workspace_->restore_writable(sets_[0]);
  device.run_timed(program_index, program.on(sets_[0]));
  workspace_->restore_writable(sets_[0]);
  const double affordable = most_timed_us / device.collect_times().at(0).value_or(1);
  if (affordable < static_cast<double>(sets_.size() - untimed_)) {
    untimed_ = 1;
    sets_.resize(untimed_ + static_cast<std::size_t>(std::max(affordable, 1.0)));
  }
  std::vector<Neighbour> neighbours;
  for (const BufferSet& set : sets_) neighbours.push_back(neighbour_on(program_index, set));
  loop_ = device.make_layer_loop(std::move(neighbours), untimed_);
}

Bits Layers::checksum() const {
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < workspace_->buffers().size(); ++i) {
    tasks.push_back(
        {.kind = TaskKind::checksum, .data = sets_[0][i], .end = workspace_->buffers()[i].bytes()});
  }
  Bits sum = 0;
  for (const Tally& tally : workspace_->tally(tasks)) sum += tally.counts[checksum_value];
  return sum;
}

std::size_t Layers::add_to_loop(std::size_t program_index, LoadedProgram& program) {
  const bool is_launcher = program.plan().launches[0].is_launcher;
  if (is_launcher) {
    workspace_->device().run(program_index, program.on(sets_[0]));
    workspace_->restore_writable(sets_[0]);
  }
  const Bits before = is_launcher ? checksum() : 0;
  std::vector<Launches> by_layer;
  for (const BufferSet& set : sets_) {
    const std::span<BoundLaunch> launches = program.on(set);
    by_layer.emplace_back(launches.begin(), launches.end());
  }
  const std::size_t number = loop_->add(program_index, std::move(by_layer));
  // Nothing runs while it is captured, unless it is on a stream that the graph knows nothing of.
  if (is_launcher && checksum() != before) {
    throw LaunchFailure(
        "part of its work is on another stream, and would be missing from a CUDA graph; order that "
        "stream with events, or pass --cache cold");
  }
  return number;
}

void Layers::add(std::size_t program_index, LoadedProgram& program) {
  if (!is_loop()) return;
  if (!loop_) make_loop(program_index, program);
  const std::string key = launch_key(program.plan());
  if (!numbers_.contains(key)) numbers_[key] = add_to_loop(program_index, program);
}

void Layers::run_timed(std::size_t program_index, const ProgramPlan& program) {
  loop_->run_timed(program_index, numbers_.at(launch_key(program)));
}

}  // namespace ksweep
