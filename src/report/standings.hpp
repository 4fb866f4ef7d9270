#pragma once

#include "results/presentation.hpp"
#include "stats/mean.hpp"

namespace ksweep {

/// How one variant did over all shapes.
struct VariantRecord {
  const VariantName* name = nullptr;
  std::map<std::size_t, const VariantResult*> by_shape{};  ///< Where it is listed.
  std::size_t wins = 0;
  Mean regrets{};  ///< Where it passed.
  double worst_regret = 0;

  std::size_t passed() const { return regrets.count(); }
};

/// More than a reader would go through one by one.
inline constexpr std::size_t many_shapes = 100;

/// One results file by variant, with short names for its shapes.
struct Standings {
  /// `results` must outlive it.
  explicit Standings(const Results& results);

  double regret(std::size_t shape, const VariantResult& variant) const;

  const Results* results;
  Axes axes;
  Strings labels;                  ///< Each shape, by the axes that vary.
  std::vector<std::size_t> order;  ///< Of the shapes: the file's, but sorted where they are many.
  std::vector<double> best_us;     ///< By shape, from the race; 0 where none passed.
  std::vector<VariantRecord> variants;  ///< Those that passed anywhere, least mean regret first.
};

}  // namespace ksweep
