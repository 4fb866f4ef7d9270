#include "space/regions.hpp"

#include <algorithm>
#include <cmath>

namespace ksweep {
namespace {

// A range's values are numbered by their multiple of the step, or from 1 if they start lower. Each
// takes the traffic up to half a number either side.
double first_number(const AxisRange& range) {
  return static_cast<double>(std::max<std::int64_t>(range.least / range.step, 1));
}

std::int64_t value_at(const AxisRange& range, double coordinate) {
  const double start = first_number(range) - 0.5;
  const double offset = range.is_linear
                            ? coordinate * range.count()
                            : start * std::expm1(coordinate * std::log1p(range.count() / start));
  return range.least +
         range.step * static_cast<std::int64_t>(std::clamp(offset, 0.0, range.count() - 1));
}

double coordinate_of(const AxisRange& range, std::int64_t value) {
  const double start = first_number(range) - 0.5;
  const double offset =
      static_cast<double>(value - range.least) / static_cast<double>(range.step) + 0.5;
  return range.is_linear ? offset / range.count()
                         : std::log1p(offset / start) / std::log1p(range.count() / start);
}

}  // namespace

Traffic::Traffic(std::vector<Region> regions) : regions_(std::move(regions)) {
  double total = 0;
  for (const Region& region : regions_) weights_up_to_.push_back(total += region.weight);
}

double Traffic::shape_count() const {
  double all = 0;
  for (const Region& region : regions_) {
    double count = region.weight > 0 ? 1 : 0;
    for (const AxisRange& range : region.ranges) count *= range.count();
    all += count;
  }
  return all;
}

Shape Traffic::draw(std::mt19937_64& random) const {
  std::uniform_real_distribution<double> unit;
  const auto chosen = std::upper_bound(weights_up_to_.begin(), weights_up_to_.end() - 1,
                                       unit(random) * weights_up_to_.back());
  const Region& region = regions_[chosen - weights_up_to_.begin()];
  Shape shape = region.corner;
  for (const AxisRange& range : region.ranges)
    shape[range.axis].value = value_at(range, unit(random));
  return shape;
}

std::optional<Position> Traffic::place_of(const Shape& shape) const {
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    if (!holds_shape(regions_[i], shape)) continue;
    Position place{i};
    for (const AxisRange& range : regions_[i].ranges)
      place.coordinates.push_back(
          coordinate_of(range, std::get<std::int64_t>(shape[range.axis].value)));
    return place;
  }
  return std::nullopt;
}

std::vector<double> Traffic::shares(std::span<const Shape> shapes) const {
  constexpr std::size_t draws_per_shape = 4;
  constexpr std::size_t least_draws = 4000;
  constexpr double most_distances = 1e8;
  std::vector<Position> places;
  for (const Shape& shape : shapes)
    places.push_back(place_of(shape).value_or(Position{regions_.size()}));
  // Each starts with part of a draw, so that none is left without any say.
  std::vector<double> counts(shapes.size(), 0.5);
  const double draws =
      std::min(static_cast<double>(std::max(least_draws, draws_per_shape * shapes.size())),
               most_distances / static_cast<double>(shapes.size() + 1));
  std::mt19937_64 random;
  double total = 0.5 * static_cast<double>(shapes.size());
  for (std::size_t i = 0; i < static_cast<std::size_t>(draws); ++i) {
    for (const std::size_t nearest : nearest_places(place_of(draw(random)).value(), places, 1)) {
      ++counts[nearest];
      ++total;
    }
  }
  for (double& count : counts) count /= total;
  return counts;
}

std::vector<std::size_t> nearest_places(const Position& place, std::span<const Position> places,
                                        std::size_t count) {
  std::vector<std::pair<double, std::size_t>> best;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i].region != place.region) continue;
    double squares = 0;
    for (std::size_t axis = 0; axis < place.coordinates.size(); ++axis) {
      const double gap = place.coordinates[axis] - places[i].coordinates[axis];
      squares += gap * gap;
    }
    if (best.size() == count && squares >= best.back().first) continue;
    if (best.size() == count) best.pop_back();
    const std::pair entry{squares, i};
    best.insert(std::upper_bound(best.begin(), best.end(), entry), entry);
  }
  std::vector<std::size_t> positions;
  positions.reserve(best.size());
  for (const auto& entry : best) positions.push_back(entry.second);
  return positions;
}

}  // namespace ksweep
