#pragma once

#include <deque>

#include "model/target.hpp"
#include "support/deadline.hpp"
#include "tune/stopping.hpp"

namespace ksweep {

/// The variants tried at one prepared shape.
class Race {
 public:
  struct Entrant {
    Candidate candidate;
    Verdict verdict;
    Times times{};
    std::size_t voided = 0;

    bool ok() const { return verdict.outcome.ok(); }
  };

  /// `sampling` is `race` or `full`. Past the deadline, variants get only their opening samples.
  Race(Target& target, Sampling sampling, StoppingRules rules, Deadline deadline)
      : target_(&target), sampling_(sampling), rules_(rules), deadline_(deadline) {}

  /// Verifies the candidates, and gives those that pass their opening samples.
  std::vector<Entrant*> enter(std::span<const Candidate> candidates);

  /// That variant, and whichever leads, will get full samples.
  void watch(std::optional<VariantId> id) { watched_ = id; }

  /// Finds the winner, checks it once more, and times it afresh beside the baseline. More may enter
  /// afterwards, for another conclusion.
  void conclude(std::optional<VariantId> baseline, ShapeResult& result);

 private:
  Estimate time_of(const Entrant& entrant) const;
  std::vector<Entrant*> valid_entrants();
  Entrant* find(std::optional<VariantId> id);
  Entrant* leader();
  void sample(std::vector<Entrant*> entrants, Sampling sampling, const Deadline& deadline);
  /// Fills in the finalists, unless the winner fails now.
  void confirm(Entrant& winner, Entrant* baseline, ShapeResult& result);

  Target* target_;
  Sampling sampling_;
  StoppingRules rules_;
  Deadline deadline_;
  std::optional<VariantId> watched_;
  std::deque<Entrant> entrants_;
};

}  // namespace ksweep
