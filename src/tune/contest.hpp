#pragma once

#include <deque>

#include "target/target.hpp"
#include "tune/stopping.hpp"

namespace ksweep {

VariantName name_of(const Candidate& candidate);

/// The variants tried at one prepared shape.
class Contest {
 public:
  struct Entrant {
    Candidate candidate;
    Verdict verdict;
    Times times{};
    std::size_t voided = 0;

    bool ok() const { return verdict.outcome.ok(); }
  };

  /// `sampling` is `race` or `full`.
  Contest(Target& target, Sampling sampling, StoppingRules rules)
      : target_(&target), sampling_(sampling), rules_(rules) {}

  /// Verifies the candidates, and gives those that pass their opening samples.
  void enter(std::span<const Candidate> candidates);

  /// Finds the winner, checks it once more, and times it afresh beside the baseline.
  void conclude(std::optional<VariantId> baseline, ShapeResult& result);

  const std::deque<Entrant>& entrants() const { return entrants_; }

 private:
  std::vector<Entrant*> valid_entrants();
  void sample(std::vector<Entrant*> entrants, Sampling sampling);
  bool confirm(Entrant& winner, Entrant* baseline, ShapeResult& result);

  Target* target_;
  Sampling sampling_;
  StoppingRules rules_;
  std::deque<Entrant> entrants_;
};

}  // namespace ksweep
