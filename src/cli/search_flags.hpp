#pragma once

#include <string>

#include "cli/flags.hpp"
#include "support/error.hpp"
#include "tune/options.hpp"

namespace ksweep {

/// The flags that choose which variants are tried, as given. 0 stands for a flag left out.
struct SearchFlags {
  std::string strategy;
  std::size_t budget = 0;
  double time_limit_seconds = 0;
  std::size_t samples = 0;
  std::int64_t seed = 0;

  Flags flags() {
    return {choice_flag("--search", strategy, names_of<Strategy>(),
                        "Default: race, or model where only a part is tried"),
            number_flag("--budget", budget, 1, 1'000'000'000, "N",
                        "Variants to try per shape (default: all)"),
            number_flag("--seed", seed, 0, INT64_MAX, "N",
                        "Seed of the inputs and the order (default: 0)")};
  }

  TuneOptions options(bool verify) const {
    TuneOptions chosen{
        .fixed_samples = samples, .seed = static_cast<std::uint64_t>(seed), .verify = verify};
    if (budget > 0) chosen.budget = budget;
    if (time_limit_seconds > 0) chosen.time_limit_seconds = time_limit_seconds;
    chosen.strategy = enum_named<Strategy>(strategy).value_or(chosen.searches() ? Strategy::model
                                                                                : Strategy::race);
    if (chosen.strategy == Strategy::skipping && chosen.searches())
      throw InputError("--search skipping takes no --budget or --time-limit; leave one out");
    return chosen;
  }
};

}  // namespace ksweep
