#include "tune/crossovers.hpp"

#include <numeric>

#include "model/regret.hpp"
#include "space/neighbours.hpp"

namespace ksweep {
namespace {

constexpr double crossover_share = 0.01;
constexpr std::int64_t most_offsets_tried = 4096;

bool share_a_good_variant(const ShapeResult& a, const ShapeResult& b, double tick_us) {
  const Estimate& best_at_a = *a.fastest()->time;
  const Estimate& best_at_b = *b.fastest()->time;
  for (const VariantResult& at_a : a.variants) {
    if (!at_a.time || !is_good_enough(*at_a.time, best_at_a, crossover_share, tick_us)) continue;
    const VariantResult* at_b = b.find(at_a.name);
    if (at_b != nullptr && at_b->time &&
        is_good_enough(*at_b->time, best_at_b, crossover_share, tick_us))
      return true;
  }
  return false;
}

std::optional<Shape> shape_allowing_both(const ShapeResult& low, const ShapeResult& high,
                                         std::size_t axis, const Space& space,
                                         const DeviceFacts& facts) {
  const auto from = std::get<std::int64_t>(low.shape[axis].value);
  const auto to = std::get<std::int64_t>(high.shape[axis].value);
  const std::int64_t middle = std::midpoint(from, to);
  const auto id_of = [&](const ShapeResult& at) { return space.find(at.winner->name).value(); };
  Shape shape = low.shape;
  for (std::int64_t offset = 0; offset < most_offsets_tried && offset < to - middle; ++offset) {
    for (const std::int64_t value : {middle - offset, middle + offset}) {
      if (value <= from) continue;
      shape[axis].value = value;
      try {
        Constraints constraints(space, shape_scope(shape, facts));
        if (constraints.allows(id_of(low)) && constraints.allows(id_of(high))) return shape;
      } catch (const InputError&) {
        // The config has no meaning at this shape, which the user did not ask for.
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Shape> shapes_at_crossovers(const std::vector<ShapeResult>& measured,
                                        const Space& space, const DeviceFacts& facts,
                                        double tick_us) {
  std::vector<Shape> shapes;
  std::set<std::string> known;
  for (const ShapeResult& result : measured)
    known.insert(describe(shapes.emplace_back(result.shape)));
  std::vector<Shape> added;
  for (const auto& [axis, low, high] : steps_between(shapes)) {
    if (!std::holds_alternative<std::int64_t>(shapes[low][axis].value) || !measured[low].winner ||
        !measured[high].winner || share_a_good_variant(measured[low], measured[high], tick_us)) {
      continue;
    }
    const auto shape = shape_allowing_both(measured[low], measured[high], axis, space, facts);
    if (shape && known.insert(describe(*shape)).second) added.push_back(*shape);
  }
  return added;
}

}  // namespace ksweep
