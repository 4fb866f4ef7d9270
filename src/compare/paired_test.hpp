#pragma once

#include "compare/comparison.hpp"
#include "model/target.hpp"

namespace ksweep {

struct PairedTestRules {
  double alpha = joint_alpha;  ///< This shape's share.
  double margin = 0;
  std::optional<double> fail_above{};
  double tick_us = 0;
};

struct PairedTestResult {
  std::optional<Ratio> ratio{};  ///< Nothing when a side failed while it was timed.
  std::size_t samples = 0;       ///< Of each side.
  std::array<Outcome, 2> outcomes{};
};

/// Times two verified candidates interleaved, and doubles the samples while the verdict or the gate
/// is open, up to a cap. `rough_us` is about what one launch takes.
PairedTestResult paired_test(Target& target, const std::array<Candidate, 2>& sides, double rough_us,
                             const PairedTestRules& rules);

}  // namespace ksweep
