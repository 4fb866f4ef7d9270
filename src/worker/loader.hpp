#pragma once

#include <map>

#include "worker/buffer_set.hpp"

namespace ksweep {

/// Whether any of its launches takes that buffer.
bool is_given(const ProgramPlan& program, std::size_t buffer);

/// A program with its functions looked up.
class LoadedProgram {
 public:
  LoadedProgram(Device& device, const ProgramPlan& plan, std::vector<BoundLaunch> launches)
      : device_(&device), plan_(&plan), launches_(std::move(launches)) {}

  const ProgramPlan& plan() const { return *plan_; }

  /// Throws LaunchFailure.
  std::span<BoundLaunch> on(const BufferSet& buffers);

 private:
  Device* device_;
  const ProgramPlan* plan_;
  std::vector<BoundLaunch> launches_;
  const unsigned char* bound_to_ = nullptr;
};

/// The modules that the worker was sent.
class Loader {
 public:
  Loader(Device& device, Heartbeat& heartbeat) : device_(&device), heartbeat_(&heartbeat) {}

  void add(Module module);

  /// The device must be idle. Throws LaunchFailure.
  LoadedProgram load(std::size_t program_index, const ProgramPlan& plan);
  void* find_function(std::size_t program_index, const LaunchPlan& launch);

 private:
  Device* device_;
  Heartbeat* heartbeat_;
  std::map<std::string, Module> modules_;
};

}  // namespace ksweep
