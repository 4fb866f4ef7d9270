#pragma once

#include "worker/workspace.hpp"

namespace ksweep {

/// Times programs in a shape's cache mode, and keeps in-place buffers from drifting meanwhile.
class Sampler {
 public:
  /// The workspace must hold its inputs. Throws OutOfMemory.
  Sampler(Workspace& workspace, Loader& loader);

  /// One time in µs for each position in `order`, which indexes `programs`; nothing for a void one.
  std::vector<std::optional<double>> sample(std::span<const ProgramPlan> programs,
                                            std::span<const std::size_t> order);

  /// Each pass starts from restored buffers, in the same cache mode. Throws MachineError.
  std::vector<Counters> count(std::span<const ProgramPlan> programs, const Strings& words);

  Strings take_warnings() { return std::exchange(warnings_, {}); }

 private:
  /// An in-place float buffer, with the odd values that it may hold.
  struct Watched {
    std::size_t buffer;
    Tally allowed;
  };

  void allocate_rotation();
  void start_lap();
  void watch_in_place_buffers();
  BufferSet set_at(std::size_t launch) const;
  std::span<const unsigned char> timed_memory() const;
  void restore_all_sets() const;
  void reset_buffers(const BufferSet& set) const;
  std::vector<std::optional<double>> time_batch(std::vector<LoadedProgram>& programs,
                                                std::span<const std::size_t> order);
  bool found_drift();
  void ready_cache(std::size_t launch);
  std::vector<LoadedProgram> load(std::span<const ProgramPlan> programs);

  Workspace* workspace_;
  Loader* loader_;
  Device* device_;
  CacheMode mode_;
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
