#include "dispatch/fit/subset.hpp"

#include <algorithm>
#include <numeric>

#include "model/regret.hpp"
#include "stats/mean.hpp"
#include "support/signals.hpp"

namespace ksweep {
namespace {

constexpr double loss_without_a_variant = 1e6;
constexpr double most_steps = 3e8;
constexpr double least_gain = 1e-7;

using Losses = std::vector<double>;  // By shape.

class SubsetSearch {
 public:
  SubsetSearch(const TimingMatrix& matrix, const std::vector<bool>& among)
      : shapes_(matrix.shape_count()), columns_(matrix.variants().size()) {
    Mean usual_weight;
    for (std::size_t shape = 0; shape < shapes_; ++shape) usual_weight.add(matrix.weight(shape));
    for (std::size_t shape = 0; shape < shapes_; ++shape) {
      const double weight =
          usual_weight.value() > 0 ? matrix.weight(shape) / usual_weight.value() : 1;
      for (const auto& [variant, result] : matrix.passed(shape)) {
        if (!among[variant]) continue;
        const double regret =
            regret_of(result->time->median, matrix.best(shape)->result->time->median);
        columns_[variant].emplace_back(shape,
                                       std::min(weight * regret, loss_without_a_variant / 1e3));
        ++cells_;
      }
    }
  }

  std::vector<std::size_t> choose(std::size_t count) {
    count = std::min(count, columns_.size());
    auto steps = static_cast<double>(shapes_);
    for (std::size_t i = 0; i < count; ++i)
      steps *= static_cast<double>(columns_.size() - i) / static_cast<double>(i + 1);
    if (steps > most_steps / 2 || count > 8) return exchange(count);
    std::vector<std::size_t> chosen;
    try_all(losses_with({}), 0, count, chosen);
    return best_;
  }

 private:
  void lower(Losses& losses, std::size_t variant) const {
    for (const auto& [shape, loss] : columns_[variant])
      losses[shape] = std::min(losses[shape], loss);
  }

  Losses losses_with(const std::vector<std::size_t>& variants) const {
    Losses losses(shapes_, loss_without_a_variant);
    for (const std::size_t variant : variants) lower(losses, variant);
    return losses;
  }

  double gain(const Losses& losses, std::size_t variant) const {
    double sum = 0;
    for (const auto& [shape, loss] : columns_[variant]) sum += std::max(0.0, losses[shape] - loss);
    return sum;
  }

  // The variant whose addition lowers the loss most, and its gain. `fallback` wins ties.
  std::pair<std::size_t, double> best_addition(const Losses& losses, std::size_t fallback) const {
    throw_if_interrupted();
    std::pair<std::size_t, double> best = {fallback, gain(losses, fallback)};
    for (std::size_t variant = 0; variant < columns_.size(); ++variant) {
      if (const double more = gain(losses, variant); more > best.second + least_gain)
        best = {variant, more};
    }
    return best;
  }

  void try_all(const Losses& losses, std::size_t first, std::size_t left,
               std::vector<std::size_t>& chosen) {
    if (left == 0) {
      const double total = std::accumulate(losses.begin(), losses.end(), 0.0);
      if (best_.empty() || total < best_total_ - least_gain)
        std::tie(best_, best_total_) = std::pair(chosen, total);
      return;
    }
    Losses lowered;
    for (std::size_t variant = first; variant + left <= columns_.size(); ++variant) {
      lower(lowered = losses, variant);
      chosen.push_back(variant);
      try_all(lowered, variant + 1, left - 1, chosen);
      chosen.pop_back();
    }
  }

  std::vector<std::size_t> exchange(std::size_t count) const {
    std::vector<std::size_t> chosen;
    for (Losses losses = losses_with({}); chosen.size() < count;) {
      const auto [variant, more] = best_addition(losses, 0);
      if (more <= least_gain) break;
      lower(losses, chosen.emplace_back(variant));
    }
    // Swaps each chosen variant in turn for the best one available, until a full round changes
    // nothing.
    double steps = 0;
    for (std::size_t unchanged = 0; unchanged < chosen.size() && steps < most_steps;
         steps += 2 * cells_) {
      const std::size_t leaver = chosen.front();
      chosen.erase(chosen.begin());
      chosen.push_back(best_addition(losses_with(chosen), leaver).first);
      unchanged = chosen.back() == leaver ? unchanged + 1 : 0;
    }
    return chosen;
  }

  std::size_t shapes_;
  double cells_ = 0;
  std::vector<std::vector<std::pair<std::size_t, double>>>
      columns_;  // By variant: shapes and losses.
  std::vector<std::size_t> best_;
  double best_total_ = 0;
};

}  // namespace

std::vector<bool> least_losing_variants(const TimingMatrix& matrix, std::size_t count,
                                        const std::vector<bool>& among) {
  std::vector<bool> is_chosen(matrix.variants().size());
  for (const std::size_t variant : SubsetSearch(matrix, among).choose(count))
    is_chosen[variant] = among[variant];
  return is_chosen;
}

}  // namespace ksweep
