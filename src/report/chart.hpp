#pragma once

#include <optional>

#include "report/svg.hpp"

namespace ksweep {

struct ChartAxis {
  std::string title;
  bool is_log = false;
  Strings categories{};  ///< When set, a value is a position among them.
  std::string unit{};    ///< After each tick's number.
};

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
