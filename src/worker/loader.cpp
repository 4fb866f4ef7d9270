#include "worker/loader.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ksweep {

bool is_given(const ProgramPlan& program, std::size_t buffer) {
  const auto takes_it = [&](const auto& one) { return one.buffer == static_cast<int>(buffer); };
  return std::any_of(
      program.launches.begin(), program.launches.end(), [&](const LaunchPlan& launch) {
        return std::any_of(launch.arguments.begin(), launch.arguments.end(), takes_it) ||
               std::any_of(launch.tensor_maps.begin(), launch.tensor_maps.end(), takes_it);
      });
}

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
  return {*device_, plan, std::move(launches)};
}

}  // namespace ksweep
