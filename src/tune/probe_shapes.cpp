#include "tune/probe_shapes.hpp"

#include <algorithm>
#include <bit>

namespace ksweep {

ProbeShapes::ProbeShapes(const Results& results, std::vector<double> sizes)
    : sizes_(std::move(sizes)) {
  constexpr int factors_in_a_tile = 8;
  for (const ShapeResult& shape : results.shapes) {
    int& factors = evenness_.emplace_back();
    for (const Binding& axis : shape.shape) {
      if (const auto* value = std::get_if<std::int64_t>(&axis.value))
        factors +=
            std::min(std::countr_zero(static_cast<std::uint64_t>(*value)), factors_in_a_tile);
    }
  }
}

double ProbeShapes::small_size(const std::vector<std::size_t>& shapes) const {
  constexpr double always_small = 2 << 20;
  double least = sizes_[shapes[0]];
  for (const std::size_t shape : shapes) least = std::min(least, sizes_[shape]);
  return std::max(always_small, 1.9 * least);
}

std::size_t ProbeShapes::main_one(const std::vector<std::size_t>& shapes) const {
  const double small = small_size(shapes);
  const auto merit = [&](std::size_t shape) { return sizes_[shape] <= small ? sizes_[shape] : -1; };
  return *std::max_element(shapes.begin(), shapes.end(),
                           [&](std::size_t a, std::size_t b) { return merit(a) < merit(b); });
}

std::set<std::size_t> ProbeShapes::with_ragged_ones(std::vector<std::size_t> shapes) const {
  constexpr std::size_t most_shapes = 4;
  std::set<std::size_t> chosen = {main_one(shapes)};
  const double limit = 32 * small_size(shapes);
  std::erase_if(shapes, [&](std::size_t shape) { return sizes_[shape] > limit; });
  std::stable_sort(shapes.begin(), shapes.end(),
                   [&](std::size_t a, std::size_t b) { return evenness_[a] < evenness_[b]; });
  for (auto next = shapes.begin(); next != shapes.end() && chosen.size() < most_shapes; ++next)
    chosen.insert(*next);
  return chosen;
}

}  // namespace ksweep
