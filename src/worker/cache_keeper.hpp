#pragma once

#include "worker/layers.hpp"

namespace ksweep {

/// Puts one workspace's buffers in its cache mode before each launch, wipes what the last launch
/// wrote, and keeps in-place buffers from drifting meanwhile.
class CacheKeeper {
 public:
  /// The workspace must hold its inputs. Throws OutOfMemory.
  CacheKeeper(Workspace& workspace, Loader& loader, const DeviceFacts& device);

  CacheMode mode() const { return mode_; }

  /// Gives the buffers their starting contents.
  void begin_batch();

  /// Readies the cache, and returns the buffers to launch on. Throws LaunchFailure.
  BufferSet before_launch(std::size_t program_index);
  void after_launch(const ProgramPlan& program);

  /// Null unless a sample is a loop of layers, which readies the cache by itself.
  Layers* loop() { return layers_ && layers_->is_loop() ? &*layers_ : nullptr; }

  /// Then the inputs are not ksweep's, and may change.
  bool has_own_neighbours() const { return !workspace_->plan().neighbours.empty(); }

  const Workspace& workspace() const { return *workspace_; }

  /// The sets that this batch has launched on, and the size of their guard zones.
  std::vector<BufferSet> used_sets() const;
  std::uint64_t guard_size() const { return rotation_ ? near_guard_bytes : guard_bytes; }

  /// Whether each launch starts from the same contents, and so should give the expected outputs.
  bool repeats_itself() const;

  /// True when the batch's launches did not do their usual work. The next batch will.
  bool found_drift();

  Strings take_warnings() { return std::exchange(warnings_, {}); }

 private:
  /// An in-place float buffer, with the odd values that it may hold.
  struct Watched {
    std::size_t buffer;
    Tally allowed;
  };

  void allocate_rotation(const DeviceFacts& device);
  void allocate_layers(Loader& loader, const DeviceFacts& device);
  void start_lap();
  bool is_reset(std::size_t buffer) const;
  void add_wipe(std::size_t buffer, const BufferSet& set, std::vector<Task>& tasks) const;
  void watch_in_place_buffers();
  BufferSet set_at(std::size_t launch) const;
  BufferSet next_set() const;
  std::span<const unsigned char> timed_memory() const;

  Workspace* workspace_;
  Device* device_;
  CacheMode mode_;
  std::size_t launch_ = 0;  // In this batch.
  std::vector<std::size_t> reset_;
  std::vector<Watched> watched_;
  Strings warnings_;

  // The steady and layer modes only.
  Layout rotation_layout_;
  Memory rotation_;
  std::size_t sets_ = 1;
  Memory stand_in_;  // For the buffers of the launches before a lap.
  std::uint64_t cache_bytes_ = 0;
  std::vector<Layout> layer_layouts_;
  std::optional<Layers> layers_;
  bool has_filled_layers_ = false;
};

}  // namespace ksweep
