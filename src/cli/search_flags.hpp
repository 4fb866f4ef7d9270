#pragma once

#include <string>

#include "tune/options.hpp"

namespace ksweep {

/// The flags that choose which variants are tried, as given. 0 stands for a flag left out.
struct SearchFlags {
  std::string strategy;
  std::size_t budget = 0;
  double time_limit_seconds = 0;
  std::size_t samples = 0;
  std::int64_t seed = 0;

  TuneOptions options(bool verify) const {
    TuneOptions chosen{
        .fixed_samples = samples, .seed = static_cast<std::uint64_t>(seed), .verify = verify};
    if (budget > 0) chosen.budget = budget;
    if (time_limit_seconds > 0) chosen.time_limit_seconds = time_limit_seconds;
    chosen.strategy = enum_named<Strategy>(strategy).value_or(chosen.searches() ? Strategy::model
                                                                                : Strategy::race);
    return chosen;
  }
};

}  // namespace ksweep
