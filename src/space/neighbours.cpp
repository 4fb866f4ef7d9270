#include "space/neighbours.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ksweep {
namespace {

using Links = std::vector<std::vector<std::size_t>>;

// Sizes differ by their ratio. A different string counts as a large one.
double distance_between(const Shape& a, const Shape& b) {
  constexpr double other_string = 3;
  double distance = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const auto* first = std::get_if<std::int64_t>(&a[i].value);
    if (first == nullptr) {
      distance += a[i].value == b[i].value ? 0 : other_string;
    } else {
      distance += std::abs(std::asinh(*first) - std::asinh(std::get<std::int64_t>(b[i].value)));
    }
  }
  return distance;
}

// The first axis, other than `last`, on which the shapes differ; `last` if there is none.
std::size_t deciding_axis(const Shape& a, const Shape& b, std::size_t last) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (i != last && a[i].value != b[i].value) return i;
  }
  return last;
}

std::vector<std::size_t> sorted_with_last(const std::vector<Shape>& shapes, std::size_t axis) {
  std::vector<std::size_t> order(shapes.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    const std::size_t deciding = deciding_axis(shapes[a], shapes[b], axis);
    return shapes[a][deciding].value < shapes[b][deciding].value;
  });
  return order;
}

Links next_along_each_axis(const std::vector<Shape>& shapes) {
  Links links(shapes.size());
  const auto link = [&](std::size_t a, std::size_t b) {
    links[a].push_back(b);
    links[b].push_back(a);
  };
  for (const Step& step : steps_between(shapes)) link(step.low, step.high);
  const std::vector<std::size_t> order = sorted_with_last(shapes, shapes[0].size() - 1);
  // A shape off every grid line takes its neighbours in sorted order.
  std::vector<bool> is_alone;
  for (const std::size_t shape : order) is_alone.push_back(links[shape].empty());
  for (std::size_t i = 1; i < order.size(); ++i) {
    if (is_alone[i - 1] || is_alone[i]) link(order[i - 1], order[i]);
  }
  return links;
}

Links all_others(std::size_t count) {
  Links links(count);
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = 0; b < count; ++b) {
      if (a != b) links[a].push_back(b);
    }
  }
  return links;
}

}  // namespace

std::vector<Step> steps_between(const std::vector<Shape>& shapes) {
  std::vector<Step> steps;
  for (std::size_t axis = 0; axis < shapes.at(0).size(); ++axis) {
    const std::vector<std::size_t> order = sorted_with_last(shapes, axis);
    for (std::size_t i = 1; i < order.size(); ++i) {
      if (deciding_axis(shapes[order[i - 1]], shapes[order[i]], axis) == axis)
        steps.push_back({axis, order[i - 1], order[i]});
    }
  }
  return steps;
}

Links related_shapes(const std::vector<Shape>& shapes) {
  Links links = shapes.size() > most_shapes_all_related ? next_along_each_axis(shapes)
                                                        : all_others(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    std::stable_sort(links[i].begin(), links[i].end(), [&](std::size_t a, std::size_t b) {
      return distance_between(shapes[i], shapes[a]) < distance_between(shapes[i], shapes[b]);
    });
  }
  return links;
}

}  // namespace ksweep
