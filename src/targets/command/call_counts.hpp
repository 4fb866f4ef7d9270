#pragma once

#include "model/target.hpp"
#include "targets/command/command_times.hpp"

namespace ksweep {

/// A variant's runs in one round of sampling.
struct VariantRuns {
  const Candidate* candidate;
  Outcome outcome{};
  std::vector<CommandTime> times{};
};

/// Turns the runs at one shape into samples that stand for the same work. A time per launch alone
/// would favour a variant that splits its work, and a median of figures one that leaves cases out.
class CallCounts {
 public:
  /// One for each variant.
  std::vector<Samples> samples_of(const std::vector<VariantRuns>& round,
                                  std::set<std::string>& warnings);

 private:
  struct Counts {
    std::size_t least = SIZE_MAX;
    std::size_t most = 0;
    /// How many launches make one call. It never changes, so that all its samples agree.
    std::optional<double> launches_per_call{};

    bool is_steady() const { return least == most; }
  };

  Counts& counts_of(const Candidate& candidate);
  void note(const std::vector<VariantRuns>& round);
  Samples of_launches(const VariantRuns& runs);
  Samples of_figures(const VariantRuns& runs);

  std::map<std::pair<const Kernel*, VariantId>, Counts> by_variant_;
  Counts all_;
  bool are_all_steady_ = true;
  std::size_t calls_ = 0;          // The fewest launches of the first round.
  std::size_t usual_figures_ = 0;  // The most that a variant prints in every run.
};

}  // namespace ksweep
