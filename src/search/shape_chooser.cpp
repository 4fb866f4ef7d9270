#include "search/shape_chooser.hpp"

#include <algorithm>
#include <cmath>

#include "config/shape_list.hpp"

namespace ksweep {
namespace {

constexpr int most_draws_for_a_new_shape = 2000;

// Every other shape is the most doubtful of a few draws. The rest keep to the traffic, since a
// change of winner may hide where nothing was measured.
constexpr int draws_per_choice = 4;
constexpr std::size_t neighbours_for_doubt = 6;

constexpr std::size_t neighbours_for_skipping = 4;
constexpr double far_behind = 0.5;

}  // namespace

ShapeChooser::ShapeChooser(std::vector<Region> regions, std::uint64_t seed)
    : traffic_(std::move(regions)), random_(seed) {}

bool ShapeChooser::claim(const Shape& shape) { return claimed_.insert(shape_key(shape)).second; }

std::optional<Shape> ShapeChooser::draw_unclaimed() {
  for (int draw = 0; draw < most_draws_for_a_new_shape; ++draw) {
    Shape shape = traffic_.draw(random_);
    if (!claimed_.contains(shape_key(shape))) return shape;
  }
  return std::nullopt;
}

std::optional<Shape> ShapeChooser::next_at_random() {
  std::optional<Shape> shape = draw_unclaimed();
  if (shape) claim(*shape);
  return shape;
}

// The mean regret, at the nearest shapes, of the one variant that suits them best.
double ShapeChooser::doubt_at(const Shape& shape) const {
  const auto nearest =
      nearest_places(traffic_.place_of(shape).value(), all_.places, neighbours_for_doubt);
  if (nearest.size() < neighbours_for_doubt) return far_behind;
  double least = far_behind;
  for (const auto& variant : all_.losses[nearest[0]]) {
    double sum = 0;
    for (const std::size_t other : nearest) {
      const auto loss = all_.losses[other].find(variant.first);
      sum += loss == all_.losses[other].end() ? far_behind : loss->second;
    }
    least = std::min(least, sum / neighbours_for_doubt);
  }
  return least;
}

std::optional<Shape> ShapeChooser::next_in_doubt() {
  if (claimed_.size() % 2 == 0) return next_at_random();
  std::optional<Shape> chosen;
  double most = -1;
  for (int draw = 0; draw < draws_per_choice; ++draw) {
    std::optional<Shape> shape = draw_unclaimed();
    const double doubt = shape ? doubt_at(*shape) : -1;
    if (doubt <= most) continue;
    most = doubt;
    chosen = std::move(shape);
  }
  if (chosen) claim(*chosen);
  return chosen;
}

void ShapeChooser::observe(const Shape& shape, ShapeLosses losses, bool is_complete) {
  const std::optional<Position> place = traffic_.place_of(shape);
  if (!place || losses.empty()) return;
  if (is_complete) {
    complete_.places.push_back(*place);
    complete_.losses.push_back(losses);
  }
  all_.places.push_back(*place);
  all_.losses.push_back(std::move(losses));
}

void ShapeChooser::forget(VariantId id) {
  for (Observed* observed : {&all_, &complete_}) {
    for (ShapeLosses& losses : observed->losses) {
      if (losses.erase(id) == 0) continue;
      double least = HUGE_VAL;
      for (const auto& loss : losses) least = std::min(least, loss.second);
      for (auto& loss : losses) loss.second = (1 + loss.second) / (1 + least) - 1;
    }
  }
}

std::set<VariantId> ShapeChooser::worth_trying(const Shape& shape,
                                               std::set<VariantId> contenders) const {
  const auto nearest =
      nearest_places(traffic_.place_of(shape).value(), complete_.places, neighbours_for_skipping);
  if (nearest.size() < neighbours_for_skipping) return contenders;
  std::erase_if(contenders, [&](VariantId id) {
    return std::all_of(nearest.begin(), nearest.end(), [&](std::size_t other) {
      const auto loss = complete_.losses[other].find(id);
      return loss != complete_.losses[other].end() && loss->second > far_behind;
    });
  });
  return contenders;
}

}  // namespace ksweep
