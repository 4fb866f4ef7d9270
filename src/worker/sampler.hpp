#pragma once

#include "worker/cache_keeper.hpp"

namespace ksweep {

/// Times or counts programs, each on the buffers of its own layout. Throws ProgramFailure.
class Sampler {
 public:
  explicit Sampler(Device& device) : device_(&device) {}

  /// Programs are numbered in the order added.
  void add(LoadedProgram program, CacheKeeper& keeper) {
    programs_.push_back({std::move(program), &keeper});
  }

  /// One time in µs for each program's number in `order`; nothing for a void one.
  std::vector<std::optional<double>> sample(std::span<const std::size_t> order);

  /// Each pass starts from restored buffers. Throws MachineError.
  std::vector<Counters> count(const Strings& words);

 private:
  struct Sampled {
    LoadedProgram program;
    CacheKeeper* keeper;
  };

  void launch(std::size_t program_index, bool is_timed);
  /// Nothing when a buffer drifted meanwhile.
  std::optional<std::vector<std::optional<double>>> time_batch(std::span<const std::size_t> order);

  Device* device_;
  std::vector<Sampled> programs_;
};

}  // namespace ksweep
