#pragma once

#include "dispatch/pool.hpp"
#include "dispatch/table.hpp"

namespace ksweep {

inline constexpr std::size_t usual_most_dense_variants = 24;

struct FitOptions {
  double max_regret = 0.02;
  std::optional<std::size_t> max_variants{};  ///< Per device. Dense results have a default.
  bool strict = false;  ///< Leaves out hazards, and implementations with their own tolerance.
  const Table* keep = nullptr;  ///< Its axes must be the pool's, in order.

  // For engines that take the nearest measured shape, and know nothing of rules.
  bool exact_rules = true;
  Strings unchecked_axes{};  ///< Variants whose `require` reads one of these are left out.

  /// Without it a fit is several times quicker and has no `expected` regret. Dense results then
  /// get costs unless three plain rules do as well.
  bool cross_validates = true;
  /// Holds dense results without ranges to `max_regret` at every shape, as listed ones are.
  bool bounds_scattered_shapes = false;
};

/// What fitting learnt about a device besides its rules.
struct Findings {
  std::optional<VariantName>
      best_single{};                    ///< Of those that passed wherever the table has a pick.
  double gain_over_single = 1;          ///< The geometric mean of its times over the picks'.
  Strings never_win{};                  ///< Implementations.
  std::vector<VariantName> suspects{};  ///< Passed here, and were wrong, crashed or hung anywhere.
  std::size_t left_out = 0;             ///< By `strict` or `unchecked_axes`.
  std::optional<std::size_t> changed_picks{};  ///< Against `keep`.
  Strings hazards{};                           ///< The picks that have one.

  struct OverBaseline {
    double gain = 1;  ///< The geometric mean of its times over the picks'.
    std::size_t shapes = 0;
    std::size_t kept = 0;  ///< The shapes at which the table picks it.
  };
  std::optional<OverBaseline> over_baseline{};
  bool is_dense = false;  ///< The bound was not what it was fitted to.
};

struct Fitted {
  Table table;
  std::vector<Findings> findings;  ///< By device.
};

Fitted fit_table(const Pool& pool, const FitOptions& options);

}  // namespace ksweep
