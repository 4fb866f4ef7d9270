#pragma once

#include <random>
#include <unordered_set>

#include "space/space.hpp"

namespace ksweep {

/// Allowed variants in a random order, each once, without holding the space.
class RandomDraws {
 public:
  /// Draws from `range`. The constraints must outlive it.
  RandomDraws(const Space& space, Constraints& constraints, VariantRange range, std::uint64_t seed);

  /// Nothing once no more can be found.
  std::optional<VariantId> next();

 private:
  std::uint64_t shuffled(std::uint64_t position) const;
  std::optional<VariantId> next_by_scanning();
  std::optional<VariantId> next_by_repair();

  const Space* space_;
  Constraints* constraints_;
  VariantRange range_;
  std::uint64_t count_;
  std::uint64_t position_ = 0;
  bool is_sparse_ = false;
  std::mt19937_64 random_;
  std::uint64_t key_;
  std::unordered_set<VariantId> drawn_;
};

}  // namespace ksweep
