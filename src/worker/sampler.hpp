#pragma once

#include "worker/cache_keeper.hpp"
#include "worker/inspection.hpp"
#include "worker/loader.hpp"

namespace ksweep {

/// Times or counts programs, each on the buffers of its own layout, and checks the launches that it
/// times. Throws ProgramFailure.
class Sampler {
 public:
  struct Taken {
    std::vector<std::optional<double>> times{};  ///< In µs; nothing for a void sample.
    std::vector<Outcome> outcomes{};  ///< By program. After a failure, the times are not whole.
    Strings warnings{};
  };

  Sampler(Device& device, Tallies& tallies) : device_(&device), tallies_(&tallies) {}

  /// Programs are numbered in the order added.
  void add(LoadedProgram program, CacheKeeper& keeper);

  /// One time for each program's number in `order`.
  Taken sample(std::span<const std::size_t> order);

  /// Each pass starts from restored buffers. Throws MachineError.
  std::vector<Counters> count(const Strings& words);

 private:
  struct Sampled {
    LoadedProgram program;
    CacheKeeper* keeper;
  };

  struct Batch : Taken {
    bool has_drifted = false;
    Outcome damage{};  // To an input or a guard zone, by one of the programs.
  };

  /// Calls `inspect` with the buffers, before they are wiped.
  void launch(std::size_t program_index, bool is_timed,
              const std::function<void(const BufferSet&)>& inspect = {});
  Inspection inspection(std::size_t program_index, const BufferSet& set, Extent extent) const;
  Extent extent_for(std::size_t program_index, bool is_careful) const;
  Outcome find_damage() const;
  std::vector<std::optional<double>> collect_times(std::span<const std::size_t> order);

  /// A careful batch looks for stray writes after every launch, which disturbs the cache.
  Batch take_batch(std::span<const std::size_t> order, bool is_careful);
  Taken take_sound_batch(std::span<const std::size_t> order);

  Device* device_;
  Tallies* tallies_;
  std::vector<Sampled> programs_;
  std::vector<CacheKeeper*> keepers_;
  std::size_t tallies_each_ = 0;
};

}  // namespace ksweep
