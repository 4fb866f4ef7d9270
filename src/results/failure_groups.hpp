#pragma once

#include "model/results.hpp"

namespace ksweep {

/// Failures with one status and one cause.
struct FailureGroup {
  Outcome example;
  VariantName example_variant{};      ///< It fails so at the first of `shapes`.
  Strings variants{};                 ///< Each once, as first met.
  std::vector<std::size_t> shapes{};  ///< Positions.
};

/// Exclusions are expected, so they count only where they leave a shape with nothing.
std::vector<FailureGroup> failure_groups(const Results& results);

}  // namespace ksweep
