#pragma once

#include "dispatch/pool.hpp"
#include "dispatch/table.hpp"

namespace ksweep {

struct FitOptions {
  double max_regret = 0.02;
  std::optional<std::size_t> max_variants{};  ///< Per device.
  bool strict = false;  ///< Leaves out hazards, and implementations with their own tolerance.
  const Table* keep = nullptr;  ///< Its axes must be the pool's, in order.

  // For engines that take the nearest measured shape, and know nothing of rules.
  bool exact_rules = true;
  Strings unchecked_axes{};  ///< Variants whose `require` reads one of these are left out.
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
};

struct Fitted {
  Table table;
  std::vector<Findings> findings;  ///< By device.
};

Fitted fit_table(const Pool& pool, const FitOptions& options);

}  // namespace ksweep
