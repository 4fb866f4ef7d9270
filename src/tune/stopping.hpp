#pragma once

#include <cstddef>
#include <span>
#include <vector>

// When to stop sampling. These rules only consume numbers: times in µs.
namespace ksweep {

using Times = std::vector<double>;

enum class Sampling {
  opening,  ///< The few samples that give every variant a time and an interval.
  race,     ///< More for those that could still win.
  full,     ///< More for all, until each one's interval is narrow.
  finals,   ///< The same, a little less so.
};

struct StoppingRules {
  double tick_us = 0;
  std::size_t fixed_samples = 0;  ///< When set, full sampling takes exactly this many.
  std::size_t most_samples = 0;   ///< As in Target::most_samples.
};

/// How many more samples each variant needs now. All zeros means that sampling is over.
std::vector<std::size_t> samples_wanted(std::span<const Times* const> variants, Sampling sampling,
                                        const StoppingRules& rules);

/// How many samples a variant of about this time has once it is opened.
std::size_t opening_count(double time_us, const StoppingRules& rules);

/// The position of the least typical time.
std::size_t fastest(std::span<const Times* const> variants, double tick_us = 0);

}  // namespace ksweep
