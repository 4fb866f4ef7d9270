#pragma once

#include "model/results.hpp"

namespace ksweep {

/// The variants that a user could end up running, and so must be certified. They are named by
/// `key_of`.
struct Shortlist {
  /// By shape: the winner, the baseline, and what a table would pick there.
  std::vector<std::set<std::string>> at_shape{};
  /// Those that a table may use at any shape: its picks and fallbacks, and the next best.
  std::set<std::string> anywhere{};
};

/// Only the winners and the baseline.
Shortlist finalists_of(const Results& results);

/// Also what `export` would choose if every variant were certified. The best of the other variants
/// make `anywhere` up to `least`, for exports with other flags or with other results.
Shortlist shortlist_of(const Results& results, std::size_t least);

}  // namespace ksweep
