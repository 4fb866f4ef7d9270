#include "search/skipping.hpp"

#include <algorithm>
#include <numeric>

#include "model/regret.hpp"
#include "space/neighbours.hpp"

namespace ksweep {
namespace {

// A variant loses clearly when it is outside the best fifth, and more than 1% behind. One that is a
// quarter behind always does.
constexpr std::size_t kept_one_in = 5;
constexpr double least_clear_loss = 0.01;
constexpr double certain_loss = 0.25;

struct ShapeLosses {
  std::map<VariantId, double> by_variant;  ///< Of those that have a time.
  double clear = 0;
};

ShapeLosses losses_of(const ShapeResult& shape, const Space& space) {
  ShapeLosses losses;
  const VariantResult* best = shape.fastest();
  if (best == nullptr) return losses;
  std::vector<double> all;
  for (const VariantResult& variant : shape.variants) {
    if (!variant.time) continue;
    all.push_back(regret_of(variant.time->median - 2 * fine_tick_us, best->time->median));
    losses.by_variant[space.find(variant.name).value()] = all.back();
  }
  std::sort(all.begin(), all.end());
  const std::size_t rank = std::min(all.size() - 1, (all.size() + shape.untried) / kept_one_in);
  losses.clear = std::clamp(all[rank], least_clear_loss, certain_loss);
  return losses;
}

}  // namespace

SkippingPlan::SkippingPlan(const std::vector<Shape>& shapes) : witnesses_(shapes.size()) {
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> below;  // By shape and axis.
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> above;
  for (const auto& [axis, low, high] : steps_between(shapes)) {
    if (!std::holds_alternative<std::int64_t>(shapes[low][axis].value)) continue;
    below[{high, axis}] = low;
    above[{low, axis}] = high;
  }
  const auto value = [&](std::size_t shape, std::size_t axis) {
    return static_cast<double>(std::get<std::int64_t>(shapes[shape][axis].value));
  };
  std::vector<std::size_t> largest_first(shapes.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::sort(largest_first.begin(), largest_first.end(),
            [&](std::size_t a, std::size_t b) { return comes_before(shapes[b], shapes[a]); });

  std::vector<bool> must_try_all(shapes.size());
  for (const std::size_t shape : largest_first) {
    for (std::size_t axis = 0; axis < shapes[shape].size(); ++axis) {
      const auto low = below.find({shape, axis});
      if (must_try_all[shape] || witnesses_[shape] || low == below.end()) continue;
      const auto high = above.find({shape, axis});
      const auto lower = below.find({low->second, axis});
      if (high != above.end() && !witnesses_[high->second]) {
        witnesses_[shape] = {low->second, high->second, false};
        must_try_all[low->second] = true;
      } else if (high == above.end() && lower != below.end() &&
                 value(shape, axis) <= 2 * value(low->second, axis)) {
        witnesses_[shape] = {low->second, lower->second, true};
        must_try_all[low->second] = true;
      }
    }
  }
  order_.assign(largest_first.rbegin(), largest_first.rend());
  const auto stage = [&](std::size_t shape) {
    return witnesses_[shape] ? 1 + static_cast<int>(witnesses_[shape]->are_both_below) : 0;
  };
  std::stable_sort(order_.begin(), order_.end(),
                   [&](std::size_t a, std::size_t b) { return stage(a) < stage(b); });
}

std::set<VariantId> SkippingPlan::losers_at(std::size_t shape,
                                            const std::vector<ShapeResult>& results,
                                            const Space& space) const {
  std::set<VariantId> losers;
  if (!witnesses_[shape]) return losers;
  const auto& [near_shape, far_shape, are_both_below] = *witnesses_[shape];
  const ShapeLosses near = losses_of(results[near_shape], space);
  const ShapeLosses far = losses_of(results[far_shape], space);
  if (far.by_variant.empty()) return losers;
  for (const auto& [id, loss] : near.by_variant) {
    if (loss <= near.clear) continue;
    const auto other = far.by_variant.find(id);
    const bool was_tried = other != far.by_variant.end();
    // From one side, a variant that is catching up may have done so by the next shape.
    const bool loses = are_both_below ? !was_tried || 2 * loss - other->second > near.clear
                                      : was_tried && other->second > far.clear;
    if (loses) losers.insert(id);
  }
  return losers;
}

}  // namespace ksweep
