#include "report/chart.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/printable.hpp"

namespace ksweep {
namespace {

using Style = Series::Style;

constexpr double left_margin = 66;
constexpr double top_margin = 38;
constexpr std::size_t most_large_marks = 40;

// How a series is drawn: its colour's class, and which marker.
struct Pen {
  Style style;
  std::string colour;
  std::size_t marker = 0;

  bool has_line() const { return style != Style::marks && style != Style::rings; }
  std::string line_classes() const {
    return colour + (style == Style::line ? " line" : " line dashed");
  }

  void mark(Canvas& canvas, double x, double y, double size, const std::string& hover) const {
    if (style == Style::guide) return;
    const bool is_ring = style == Style::rings;
    canvas.marker(is_ring ? 0 : marker, x, y,
                  size * (is_ring                  ? 1.75
                          : style == Style::dashed ? 0.7
                                                   : 1),
                  colour + (is_ring ? " ring" : " mark"), hover);
  }
};

std::vector<Pen> pens_for(const std::vector<Series>& all) {
  std::vector<Pen> pens;
  std::size_t coloured = 0;
  for (const Series& series : all) {
    if (series.style == Style::line || series.style == Style::marks) {
      const std::size_t turn = coloured++ % Chart::colours;
      pens.push_back({series.style, fmt::format("s{}", turn), turn});
    } else {
      pens.push_back({series.style, series.style == Style::rings ? "ink" : "faint"});
    }
  }
  return pens;
}

void draw_series(Canvas& canvas, const Series& series, const Pen& pen, const Scale& across,
                 const Scale& up, double mark_size) {
  std::string path;
  for (const ChartPoint& point : series.points) {
    const double x = across.place(point.x);
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x, up.place(point.y));
    if (point.interval)
      canvas.line(x, up.place(point.interval->first), x, up.place(point.interval->second),
                  pen.colour + " line");
  }
  if (pen.has_line()) canvas.add(R"(<path d="{}" class="{}"/>)", path, pen.line_classes());
  for (const ChartPoint& point : series.points) {
    pen.mark(canvas, across.place(point.x), up.place(point.y), mark_size, point.hover);
  }
}

// Returns where it ends.
double draw_legend(Canvas& canvas, const Chart& chart, const std::vector<Pen>& pens, double y) {
  double x = 14;
  for (std::size_t i = 0; i < pens.size(); ++i) {
    if (chart.series[i].points.empty() || chart.series[i].name.empty()) continue;
    const std::string name =
        shorten(single_line(chart.series[i].name), static_cast<std::size_t>(chart.width / 7) - 10);
    if (x > 14 && x + 30 + text_width(name) > chart.width) std::tie(x, y) = std::pair(14, y + 18);
    if (pens[i].has_line()) canvas.line(x, y - 4, x + 24, y - 4, pens[i].line_classes());
    pens[i].mark(canvas, x + 12, y - 4, 1, "");
    canvas.text(x + 29, y, name);
    x += 42 + text_width(name);
  }
  return y + 14;
}

}  // namespace

std::vector<std::size_t> spread_over(std::size_t count, std::size_t most) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < std::min(count, most); ++i)
    positions.push_back(count <= most ? i : i * (count - 1) / (most - 1));
  return positions;
}

Figure Chart::draw(std::string name) const {
  std::set<double> xs;
  std::set<double> ys;
  for (const Series& one : series) {
    for (const ChartPoint& point : one.points) {
      xs.insert(point.x);
      ys.insert(point.y);
      if (point.interval) ys.insert({point.interval->first, point.interval->second});
    }
  }
  if (band) ys.insert({band->first, band->second});
  const double bottom = top_margin + height;
  const double right = width - Frame::right_margin;
  const Scale across(x, xs, left_margin, right);
  const Scale up(y, ys, bottom, top_margin);

  Canvas canvas;
  if (band) {
    canvas.add(R"(<rect x="{}" y="{:.1f}" width="{}" height="{:.1f}" class="band"/>)", left_margin,
               up.place(band->second), right - left_margin,
               up.place(band->first) - up.place(band->second));
  }
  const bool are_sizes =
      x.categories.empty() && xs.size() <= most_large_marks &&
      std::all_of(xs.begin(), xs.end(), [](double v) { return v == std::round(v); });
  const Ticks columns = across.ticks(are_sizes ? xs : std::set<double>(), true);
  const Ticks rows = up.ticks({}, false);
  const Frame frame{left_margin, top_margin, right, bottom};
  frame.draw_grid(canvas, columns, rows);
  frame.label(canvas, x.title, columns, y.title, rows);
  const std::vector<Pen> pens = pens_for(series);
  const bool is_crowded = std::any_of(series.begin(), series.end(), [](const Series& one) {
    return one.points.size() > most_large_marks;
  });
  for (std::size_t i = 0; i < series.size(); ++i)
    draw_series(canvas, series[i], pens[i], across, up, is_crowded ? 0.5 : 1);
  const double end = draw_legend(canvas, *this, pens, bottom + 56);
  return canvas.finish(std::move(name), title, width, end);
}

}  // namespace ksweep
