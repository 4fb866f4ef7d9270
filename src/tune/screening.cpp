#include "tune/screening.hpp"

#include <algorithm>
#include <numeric>

namespace ksweep {
namespace {

constexpr std::size_t first_contenders = 6;

// How far a screen may mislead, beyond the most that it did for those that were sampled too. In a
// layer, variants also differ in how soon they start and in what they leave to write back.
constexpr double margin_share = 0.01;
constexpr double sample_margin_us = 0.15;
constexpr double estimate_margin_us = 0.6;

}  // namespace

ScreenReader::ScreenReader(std::vector<Screened> variants, Screening screening, double tick_us)
    : variants_(std::move(variants)), screening_(screening), tick_us_(tick_us) {}

// From screen to time. A slow variant's would be mostly its own noise.
std::vector<double> ScreenReader::offsets(double leading_us) const {
  std::vector<double> all;
  for (const auto& [screen_us, times] : variants_) {
    if (!times->empty() && median(*times) <= 1.25 * leading_us)
      all.push_back(median(*times) - screen_us);
  }
  if (all.empty() || screening_ == Screening::sample) all.push_back(0);
  return all;
}

double ScreenReader::margin(double time_us) const {
  return margin_share * time_us + 2 * tick_us_ +
         (screening_ == Screening::sample ? sample_margin_us : estimate_margin_us);
}

std::vector<std::size_t> ScreenReader::contenders(std::optional<double> leading_us) const {
  std::vector<std::size_t> order(variants_.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return variants_[a].screen_us < variants_[b].screen_us;
  });
  std::vector<std::size_t> chosen;
  for (std::size_t rank = 0; rank < std::min(order.size(), first_contenders); ++rank) {
    if (variants_[order[rank]].times->empty()) chosen.push_back(order[rank]);
  }
  if (!chosen.empty() || !leading_us) return chosen;
  const std::vector<double> seen = offsets(*leading_us);
  const double limit =
      *leading_us + margin(*leading_us) - *std::min_element(seen.begin(), seen.end());
  std::copy_if(order.begin(), order.end(), std::back_inserter(chosen), [&](std::size_t i) {
    return variants_[i].times->empty() && variants_[i].screen_us <= limit;
  });
  return chosen;
}

std::vector<Estimate> ScreenReader::estimates(double leading_us) const {
  const double offset = screening_ == Screening::sample ? 0 : median(offsets(leading_us));
  std::vector<Estimate> all;
  for (const Screened& variant : variants_) {
    const double time = variant.screen_us + offset;
    all.push_back({time, std::max(0.0, time - margin(time)), time + margin(time), 1});
  }
  return all;
}

}  // namespace ksweep
