#pragma once

#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "space/space.hpp"

namespace ksweep {

/// Chooses which variants to try at one shape.
class Search {
 public:
  virtual ~Search() = default;

  /// Up to `count` allowed variants that were not claimed before; fewer only when none is left.
  /// It may be asked again before earlier ones are observed.
  virtual std::vector<VariantId> propose(std::size_t count) = 0;

  /// Takes a variant out of what may be proposed. False when it was claimed already.
  virtual bool claim(VariantId id) { return claimed_.insert(id).second; }

  /// A claimed variant's time, or nothing when it failed.
  virtual void observe(VariantId id, std::optional<double> time_us) = 0;

 protected:
  bool is_claimed(VariantId id) const { return claimed_.contains(id); }

 private:
  std::unordered_set<VariantId> claimed_;
};

/// Uniform over the allowed variants.
std::unique_ptr<Search> make_random_search(const Space& space, Constraints& constraints,
                                           std::uint64_t seed);

/// Random for its first `warm_up` claims, then guided by a model of the times so far.
std::unique_ptr<Search> make_model_search(const Space& space, Constraints& constraints,
                                          std::size_t warm_up, std::uint64_t seed);

}  // namespace ksweep
