#pragma once

#include <deque>

#include "model/target.hpp"
#include "support/deadline.hpp"
#include "tune/screening.hpp"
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

    bool is_screened_out = false;  ///< So far its screen is all that it has got.
    Estimate screened_time{};

    bool ok() const { return verdict.outcome.ok(); }
  };

  /// `sampling` is `race` or `full`. Past the deadline, variants get only their opening samples.
  Race(Target& target, Sampling sampling, StoppingRules rules, Deadline deadline,
       std::optional<VariantId> baseline)
      : target_(&target),
        sampling_(sampling),
        rules_(rules),
        deadline_(deadline),
        baseline_(baseline) {}

  /// Verifies the candidates, and gives those that pass their opening samples. Of many, only those
  /// get them that their screens leave a chance.
  std::vector<Entrant*> enter(std::span<const Candidate> candidates);

  /// Its time so far. It must have passed.
  double rough_us(const Entrant& entrant) const;

  /// The finalists will keep their times from the race.
  void skip_finals() { has_finals_ = false; }

  /// That variant, and whichever leads, will get full samples.
  void watch(std::optional<VariantId> id) { watched_ = id; }

  /// Finds the winner, and times it afresh beside the baseline. More may enter
  /// afterwards, for another conclusion.
  void conclude(ShapeResult& result);

 private:
  Estimate time_of(const Entrant& entrant) const;
  std::vector<Entrant*> valid_entrants();
  Entrant* find(std::optional<VariantId> id);
  Entrant* leader();
  /// Returns whether anything came of it: a time or a failure.
  bool take(std::span<Entrant* const> entrants, std::span<const std::size_t> counts);
  std::vector<Entrant*> screened_entrants();
  ScreenReader reader_of(const std::vector<Entrant*>& screened) const;
  void admit(const std::vector<Entrant*>& entrants);
  /// False when no screen leaves its variant a chance.
  bool admit_contenders();
  void estimate_screened_out();
  void sample(std::vector<Entrant*> entrants, Sampling sampling, const Deadline& deadline);
  /// Fills in the finalists, unless the winner fails now.
  void confirm(Entrant& winner, Entrant* baseline, ShapeResult& result);

  Target* target_;
  Sampling sampling_;
  StoppingRules rules_;
  Deadline deadline_;
  std::optional<VariantId> baseline_;
  std::optional<VariantId> watched_;
  bool has_finals_ = true;
  std::deque<Entrant> entrants_;
};

}  // namespace ksweep
