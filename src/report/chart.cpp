#include "report/chart.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/printable.hpp"

namespace ksweep {
namespace {

using Style = Series::Style;

constexpr double left_margin = 66;
constexpr double right_margin = 26;
constexpr double top_margin = 38;
constexpr std::size_t longest_category = 26;
constexpr std::size_t most_large_marks = 40;

std::string tick_number(double value) {
  return fmt::format("{:.7g}", std::abs(value) < 1e-12 ? 0 : value);
}

class Scale {
 public:
  Scale(const ChartAxis& axis, const std::set<double>& values, double start, double end)
      : axis_(&axis), start_(start), end_(end) {
    if (!axis.categories.empty()) {
      low_ = -0.5;
      high_ = static_cast<double>(axis.categories.size()) - 0.5;
    } else if (!values.empty()) {
      low_ = bent(*values.begin());
      high_ = bent(*values.rbegin());
      const double padding = high_ - low_ > 1e-6 ? 0.06 * (high_ - low_) : axis.is_log ? 0.3 : 0.01;
      low_ -= padding;
      high_ += padding;
    }
  }

  double place(double value) const {
    return start_ + (end_ - start_) * (bent(value) - low_) / (high_ - low_);
  }

  // `natural` lists values that get a tick where there is room, such as the measured batches.
  std::vector<std::pair<double, std::string>> ticks(const std::set<double>& natural,
                                                    bool is_across) const {
    std::vector<std::pair<double, std::string>> ticks;
    for (const double value : natural.empty() ? round_values() : natural) {
      const std::string label =
          axis_->categories.empty()
              ? tick_number(value) + axis_->unit
              : shorten(single_line(axis_->categories.at(static_cast<std::size_t>(value))),
                        longest_category);
      const double room = is_across && !ticks.empty()
                              ? (text_width(label) + text_width(ticks.back().second)) / 2 + 10
                              : 16;
      if (ticks.empty() || std::abs(place(value) - ticks.back().first) >= room)
        ticks.emplace_back(place(value), label);
    }
    return ticks;
  }

 private:
  double bent(double value) const {
    return axis_->is_log && axis_->categories.empty() ? std::log10(value) : value;
  }

  std::set<double> round_values() const {
    std::set<double> values;
    for (std::size_t i = 0; i < axis_->categories.size(); ++i)
      values.insert(static_cast<double>(i));
    if (!values.empty()) return values;
    if (axis_->is_log && high_ - low_ > 1) {
      for (int power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
        for (const double digit : {1, 2, 5}) {
          const double value = digit * std::pow(10, power);
          if ((digit == 1 || high_ - low_ < 3.5) && bent(value) >= low_ && bent(value) <= high_)
            values.insert(value);
        }
      }
      return values;
    }
    const double from = axis_->is_log ? std::pow(10, low_) : low_;
    const double to = axis_->is_log ? std::pow(10, high_) : high_;
    const double rough = (to - from) / 7;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    const double step = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : 2);
    for (int i = 0; i < 8 && (std::ceil(from / step) + i) * step <= to; ++i)
      values.insert((std::ceil(from / step) + i) * step);
    return values;
  }

  const ChartAxis* axis_;
  double start_;
  double end_;
  double low_ = 0;
  double high_ = 1;
};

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
    constexpr std::array outlines = {"M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
                                     "M-3.5-3.5h7v7h-7z",
                                     "M0-5l5 8.5h-10z",
                                     "M0-5l5 5l-5 5l-5-5z",
                                     "M0 5l5-8.5h-10z",
                                     "M-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z"};
    if (style == Style::guide) return;
    size *= style == Style::dashed ? 0.7 : 1;
    canvas.add(
        R"svg(<path d="{}" transform="translate({:.1f} {:.1f}) scale({:.2g})" class="{} {}">{}</path>)svg",
        style == Style::rings ? "M-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0" : outlines.at(marker), x, y,
        size, colour, style == Style::rings ? "ring" : "mark",
        hover.empty() ? "" : hover_text(hover));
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
                 const Scale& up) {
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
    pen.mark(canvas, across.place(point.x), up.place(point.y),
             series.points.size() > most_large_marks ? 0.5 : 1, point.hover);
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
  const double right = width - right_margin;
  const Scale across(x, xs, left_margin, right);
  const Scale up(y, ys, bottom, top_margin);

  Canvas canvas;
  if (band) {
    canvas.add(R"(<rect x="{}" y="{:.1f}" width="{}" height="{:.1f}" class="band"/>)", left_margin,
               up.place(band->second), right - left_margin,
               up.place(band->first) - up.place(band->second));
  }
  const bool are_sizes = x.categories.empty() && std::all_of(xs.begin(), xs.end(), [](double v) {
                           return v == std::round(v);
                         });
  for (const auto& [place, label] : across.ticks(are_sizes ? xs : std::set<double>(), true)) {
    canvas.line(place, top_margin, place, bottom, "grid");
    canvas.text(std::clamp(place, text_width(label) / 2, width - text_width(label) / 2),
                bottom + 16, label, "tick middle");
  }
  for (const auto& [place, label] : up.ticks({}, false)) {
    canvas.line(left_margin, place, right, place, "grid");
    canvas.text(left_margin - 5, place + 4, label, "tick end");
  }
  canvas.text((left_margin + right) / 2, bottom + 34, shorten(x.title, 60), "middle");
  canvas.add(R"svg(<text transform="translate(16 {}) rotate(-90)" class="middle">{}</text>)svg",
             top_margin + height / 2, xml_text(y.title));
  const std::vector<Pen> pens = pens_for(series);
  for (std::size_t i = 0; i < series.size(); ++i)
    draw_series(canvas, series[i], pens[i], across, up);
  const double end = draw_legend(canvas, *this, pens, bottom + 56);
  return canvas.finish(std::move(name), title, width, end);
}

}  // namespace ksweep
