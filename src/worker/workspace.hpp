#pragma once

#include <map>

#include "worker/buffer_set.hpp"

namespace ksweep {

inline constexpr std::uint64_t guard_bytes = 32 << 10;

class OutOfMemory : public std::runtime_error {
 public:
  OutOfMemory(std::uint64_t needed, std::uint64_t available);
};

/// A program with its functions looked up.
class LoadedProgram {
 public:
  LoadedProgram(Device& device, std::vector<BoundLaunch> launches)
      : device_(&device), launches_(std::move(launches)) {}

  /// Throws LaunchFailure.
  std::span<BoundLaunch> on(const BufferSet& buffers);

 private:
  Device* device_;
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

/// One shape's memory: the guarded buffers that programs run on, their starting contents, and the
/// reference's outputs.
class Workspace {
 public:
  /// Throws OutOfMemory.
  Workspace(Device& device, ShapePlan plan);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  Device& device() const { return *device_; }
  const ShapePlan& plan() const { return plan_; }
  const std::vector<BufferPlan>& buffers() const { return plan_.buffers; }

  BufferSet live() const { return {live_.get(), &live_layout_}; }
  BufferSet pristine() const { return {masters_.get(), &pristine_layout_}; }
  BufferSet expected() const {
    return {masters_.get() + pristine_layout_.bytes, &expected_layout_};
  }

  /// Gives a buffer its starting contents, or poison where it has none.
  Task restore(std::size_t buffer, const BufferSet& set) const;
  /// The same for every buffer that programs may write.
  void restore_writable(const BufferSet& set) const;

  /// Zeroes what masks hide of the live outputs.
  void blank_masked() const;

  std::vector<std::int64_t> read_yields() const;

  /// Room for `count` zeroed tallies on the device, good until the next call.
  Tally* fresh_tallies(std::size_t count);
  std::vector<Tally> read_tallies(std::size_t count) const;

  /// Runs tasks that write tallies, and waits for these.
  std::vector<Tally> tally(std::vector<Task> tasks);

  /// A checksum of the stored inputs and expected outputs, which a stray write could reach.
  Bits master_checksum();

 private:
  Device* device_;
  ShapePlan plan_;
  Layout live_layout_;
  Layout pristine_layout_;
  Layout expected_layout_;
  Memory live_;
  Memory masters_;
  Memory tallies_;
  std::size_t tally_capacity_ = 0;
};

}  // namespace ksweep
