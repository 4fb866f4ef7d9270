#pragma once

#include "worker/workspace.hpp"

namespace ksweep {

/// Puts one workspace's buffers in its cache mode before each launch, wipes what the last launch
/// wrote, and keeps in-place buffers from drifting meanwhile.
class CacheKeeper {
 public:
  /// The workspace must hold its inputs. Throws OutOfMemory.
  explicit CacheKeeper(Workspace& workspace);

  CacheMode mode() const { return mode_; }

  /// Gives the buffers their starting contents.
  void begin_batch();

  /// Readies the cache, and returns the buffers to launch on.
  BufferSet before_launch();
  void after_launch(const ProgramPlan& program);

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

  void allocate_rotation();
  void start_lap();
  bool is_reset(std::size_t buffer) const;
  void add_wipe(std::size_t buffer, const BufferSet& set, std::vector<Task>& tasks) const;
  void watch_in_place_buffers();
  BufferSet set_at(std::size_t launch) const;
  std::span<const unsigned char> timed_memory() const;

  Workspace* workspace_;
  Device* device_;
  CacheMode mode_;
  std::size_t launch_ = 0;  // In this batch.
  std::vector<std::size_t> reset_;
  std::vector<Watched> watched_;
  Strings warnings_;

  // Steady mode only.
  Layout rotation_layout_;
  Memory rotation_;
  std::size_t sets_ = 1;
  Memory stand_in_;  // For the buffers of the launches before a lap.
  std::uint64_t cache_bytes_ = 0;
};

}  // namespace ksweep
