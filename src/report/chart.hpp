#pragma once

#include <optional>

#include "report/scale.hpp"

namespace ksweep {

/// Fewer say no more than the tables do.
inline constexpr std::size_t least_points_to_plot = 3;

struct ChartPoint {
  double x = 0;
  double y = 0;
  std::string hover{};
  std::optional<std::pair<double, double>> interval{};
};

struct Series {
  enum class Style { line, dashed, marks, rings, guide };

  std::string name;
  Style style = Style::line;
  std::vector<ChartPoint> points{};
};

/// Series of the styles `line` and `marks` take the colours in turn, of which there are six.
struct Chart {
  static constexpr std::size_t colours = 6;

  std::string title;
  ChartAxis x;
  ChartAxis y;
  std::vector<Series> series{};
  std::optional<std::pair<double, double>> band{};  ///< Shaded, along y.
  double width = 580;
  double height = 260;  ///< Of the plot itself.

  Figure draw(std::string name) const;
};

/// At most `most` positions below `count`, evenly spread, with the first and the last.
std::vector<std::size_t> spread_over(std::size_t count, std::size_t most);

}  // namespace ksweep
