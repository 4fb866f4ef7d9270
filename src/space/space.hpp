#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "config/sweep.hpp"
#include "model/candidate.hpp"
#include "model/scopes.hpp"

namespace ksweep {

struct VariantRange {
  VariantId first = 0;
  VariantId end = 0;
};

/// A position in each parameter's list of values.
using Coordinates = std::vector<std::size_t>;

inline constexpr std::uint64_t most_combinations = 1'000'000'000;

/// Numbers a kernel's combinations of parameters, without holding them.
class Space {
 public:
  /// Throws InputError past the limit.
  explicit Space(const Kernel& kernel, std::uint64_t limit = most_combinations);

  const Kernel& kernel() const { return *kernel_; }
  std::uint64_t size() const { return starts_.back(); }

  /// Null unless the kernel lists its variants.
  const std::vector<VariantId>* listed() const {
    return kernel_->only_variants ? &*kernel_->only_variants : nullptr;
  }
  /// The most variants that results can list at one shape.
  std::uint64_t listable() const { return listed() != nullptr ? listed()->size() : size(); }

  VariantRange range_of(std::size_t implementation) const {
    return {starts_[implementation], starts_[implementation + 1]};
  }
  std::size_t implementation_of(VariantId id) const;
  Coordinates coordinates(VariantId id) const;
  VariantId id_at(std::size_t implementation, const Coordinates& coordinates) const;
  Candidate candidate(VariantId id) const;

  /// Nothing when the kernel has no such variant.
  std::optional<VariantId> find(const VariantName& variant) const;

 private:
  const Kernel* kernel_;
  std::vector<VariantId> starts_;  // Each implementation's first number, then the total.
};

/// Applies `require` at one shape.
class Constraints {
 public:
  Constraints(const Space& space, const Scope& shape);

  /// The first requirement that is false, or null.
  const Formula* first_unmet(VariantId id);
  bool allows(VariantId id);

  /// Every allowed variant, in order.
  std::vector<VariantId> enumerate();

 private:
  struct Evaluation {
    Scope scope;
    std::vector<std::size_t> slots;  // Each parameter's place in the scope.
  };

  const Space* space_;
  std::vector<Evaluation> evaluations_;
};

}  // namespace ksweep
