#pragma once

#include "space/space.hpp"
#include "support/deadline.hpp"
#include "support/time_ledger.hpp"
#include "tune/options.hpp"
#include "tune/race.hpp"

namespace ksweep {

/// Finds the winner at one shape.
class ShapeTuner {
 public:
  ShapeTuner(const Space& space, const Shape& shape, Target& target, const TuneOptions& options,
             TimeLedger& ledger);

  /// Lets the target start building what is certain to be needed. Returns the buffers' size.
  double announce();

  /// Lists the excluded variants too. The `skipped` ones are tried only if no other passes.
  ShapeResult try_all(const std::set<VariantId>& skipped = {});

  /// These two list only what they try. The second tries the baseline too.
  ShapeResult try_allowed();
  ShapeResult try_only(std::set<VariantId> wanted);

  /// Tries the baseline, then `seeds`, then the search's choices: `budget` in all.
  ShapeResult search(std::span<const VariantId> seeds, std::size_t budget,
                     const Deadline& deadline);

  /// Races up to `most` of `wanted` that were not tried here against the shape's winner. False when
  /// there was none to try.
  bool challenge(std::span<const VariantId> wanted, std::size_t most, const Deadline& deadline,
                 ShapeResult& result);

  /// For a shape whose winner has failed since: races the next best for its place.
  void replace_winner(const Deadline& deadline, ShapeResult& result);

 private:
  std::vector<Candidate> candidates(std::span<const VariantId> ids) const;
  std::optional<VariantId> watched() const;
  bool prepare(ShapeResult& result);
  Race new_race(const Deadline& deadline) const;
  void note_observations(ShapeResult& result);
  bool is_always_tried(VariantId id) const;
  ShapeResult race_among(std::span<const VariantId> ids);
  void count_untried(ShapeResult& result);
  void list_excluded(std::span<const VariantId> tried_ids, ShapeResult& result);
  /// Races `entering` and the shape's finalists. False when the shape cannot be prepared.
  bool rematch(std::vector<VariantId> entering, const Deadline& deadline, ShapeResult& result);

  const Space* space_;
  const Shape* shape_;
  Target* target_;
  const TuneOptions* options_;
  TimeLedger* ledger_;
  Scope scope_;
  Constraints constraints_;
  std::optional<VariantId> baseline_;
};

}  // namespace ksweep
