#pragma once

#include "model/target.hpp"
#include "tune/stopping.hpp"

// Screening: the launch that verifies a variant is timed too, and one far behind gets no other.
namespace ksweep {

struct Screened {
  double screen_us;
  const Times* times;  ///< Empty until it joins the race.
};

/// What screens say of the times of variants that were not sampled.
class ScreenReader {
 public:
  ScreenReader(std::vector<Screened> variants, Screening screening, double tick_us);

  /// The positions of those that must join the race now: the best few, and then any that could
  /// still beat `leading_us`.
  std::vector<std::size_t> contenders(std::optional<double> leading_us) const;

  /// A time for each variant, from its screen alone.
  std::vector<Estimate> estimates(double leading_us) const;

 private:
  std::vector<double> offsets(double leading_us) const;
  double margin(double time_us) const;

  std::vector<Screened> variants_;
  Screening screening_;
  double tick_us_;
};

}  // namespace ksweep
