#include "space/between.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>
#include <set>

namespace ksweep {
namespace {

constexpr std::size_t most_cells_per_shape = 10;
constexpr int attempts_per_cell = 24;

enum class Grain { any, round, edge, ragged };

class CellDraws {
 public:
  CellDraws(const std::vector<Shape>& given, const Strings& fixed_axes, std::uint64_t seed)
      : values_(given[0].size()), random_(seed) {
    for (const Shape& shape : given) {
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const auto* value = std::get_if<std::int64_t>(&shape[axis].value);
        if (value != nullptr && !contains(fixed_axes, shape[axis].name))
          values_[axis].insert(*value);
      }
    }
  }

  std::mt19937_64& random() { return random_; }

  // A shape in one of the cells that have this corner. Later attempts mix round values with any,
  // and the last ones let an axis stay on the cell's edge.
  Shape beside(Shape corner, Grain first_grain, int attempt) {
    const std::uint64_t grains = attempt < attempts_per_cell / 2 ? 2 : 3;
    for (std::size_t axis = 0; axis < corner.size(); ++axis) {
      const std::set<std::int64_t>& values = values_[axis];
      const Grain grain = attempt == 0 ? first_grain : static_cast<Grain>(random_() % grains);
      if (values.size() < 2 || grain == Grain::edge) continue;
      auto high = values.find(std::get<std::int64_t>(corner[axis].value));
      if (high == values.begin() || (*high != *values.rbegin() && random_() % 2 == 0)) ++high;
      if (const auto value = inside(*std::prev(high), *high, grain)) corner[axis].value = *value;
    }
    return corner;
  }

 private:
  // Unsigned, so that no span overflows. Nothing between neighbouring integers.
  std::optional<std::int64_t> inside(std::uint64_t low, std::uint64_t high, Grain grain) {
    const std::uint64_t span = high - low;
    if (span < 2) return std::nullopt;
    std::uint64_t step = 1;
    if (grain == Grain::round) {
      // What both ends are multiples of, halved up to three times.
      step = std::gcd(low, span);
      step >>= std::min<int>(std::countr_zero(step), 1 + static_cast<int>(random_() % 3));
      if (step == span) step = 1;
    }
    std::uint64_t value = low + step * (1 + random_() % (span / step - 1));
    if (grain == Grain::ragged && (value | 1) != high) value |= 1;
    return static_cast<std::int64_t>(value);
  }

  std::vector<std::set<std::int64_t>> values_;  // By axis; empty for one that does not move.
  std::mt19937_64 random_;
};

}  // namespace

std::vector<Shape> draw_between(const std::vector<Shape>& given, const Strings& fixed_axes,
                                std::size_t count, std::uint64_t seed,
                                const std::function<bool(const Shape&)>& take) {
  CellDraws draws(given, fixed_axes, seed);
  std::vector<std::size_t> corners(given.size());
  std::iota(corners.begin(), corners.end(), 0);
  std::shuffle(corners.begin(), corners.end(), draws.random());
  std::vector<Shape> drawn;
  for (std::size_t turn = 0; turn < most_cells_per_shape * count && drawn.size() < count; ++turn) {
    // Each corner gets both grains in turn.
    const std::size_t round = turn / corners.size();
    const std::size_t place = turn % corners.size();
    const Grain grain = (round + place) % 2 == 0 ? Grain::ragged : Grain::round;
    for (int attempt = 0; attempt < attempts_per_cell; ++attempt) {
      Shape shape = draws.beside(given[corners[place]], grain, attempt);
      if (!take(shape)) continue;
      drawn.push_back(std::move(shape));
      break;
    }
  }
  return drawn;
}

}  // namespace ksweep
