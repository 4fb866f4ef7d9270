#include <algorithm>
#include <cmath>
#include <set>

#include "expr/evaluate.hpp"
#include "report/chart.hpp"
#include "report/plots.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

constexpr std::size_t most_slices_per_axis = 6;
constexpr std::size_t most_points_per_line = 400;

std::string timed(const std::string& shape, const VariantName& name, const Estimate& time) {
  return fmt::format("{}: {} ({} to {})\n{}", shape, format_time(time.median),
                     format_time(time.low), format_time(time.high), name.text());
}

// Those with the best variants first, as many as there are colours.
Strings leading_implementations(const Standings& standings) {
  Strings names;
  for (const VariantRecord& record : standings.variants) {
    const std::string& name = record.name->implementation;
    if (names.size() < Chart::colours && std::count(names.begin(), names.end(), name) == 0)
      names.push_back(name);
  }
  return names;
}

// Whether an axis with this least value can be drawn in the logarithm.
bool is_size(const Value& least) {
  return std::holds_alternative<std::int64_t>(least) && std::get<std::int64_t>(least) > 0;
}

// A size is its own place. Any other value becomes the next category.
double place_on(ChartAxis& axis, const Value& value, bool is_numeric) {
  if (is_numeric) return as_number(value);
  axis.categories.push_back(to_token(value));
  return static_cast<double>(axis.categories.size() - 1);
}

Chart time_chart(const Standings& standings, std::size_t axis, std::vector<std::size_t> line) {
  const auto& shapes = standings.results->shapes;
  const auto value_at = [&](std::size_t shape) { return shapes[shape].shape[axis].value; };
  std::sort(line.begin(), line.end(),
            [&](std::size_t a, std::size_t b) { return value_at(a) < value_at(b); });
  const bool is_numeric = is_size(value_at(line[0]));
  Chart chart{"", {shapes[0].shape[axis].name, true}, {"time (µs)", true}};
  for (const std::string& name : leading_implementations(standings)) chart.series.push_back({name});
  Series baseline{"baseline", Series::Style::dashed};
  Series winner{"winner", Series::Style::rings};
  for (const std::size_t position : spread_over(line.size(), most_points_per_line)) {
    const ShapeResult& shape = shapes[line[position]];
    const double x = place_on(chart.x, value_at(line[position]), is_numeric);
    const auto add = [&](Series& series, const VariantName& name, const Estimate& time) {
      series.points.push_back(
          {x, time.median, timed(standings.labels[line[position]], name, time)});
    };
    for (Series& series : chart.series) {
      const VariantResult* best = nullptr;
      for (const VariantResult& one : shape.variants) {
        if (one.time && one.name.implementation == series.name &&
            (best == nullptr || one.time->median < best->time->median))
          best = &one;
      }
      if (best != nullptr) add(series, best->name, *best->time);
    }
    if (shape.baseline) add(baseline, shape.baseline->name, shape.baseline->time);
    if (shape.winner) add(winner, shape.winner->name, shape.winner->time);
  }
  chart.series.insert(chart.series.begin(), baseline);
  chart.series.push_back(winner);
  return chart;
}

// Scattered shapes lie on no line. Each gets one mark, for the implementation that wins there.
Chart scatter_chart(const Standings& standings, std::size_t axis,
                    const std::vector<std::size_t>& timed_shapes) {
  const auto& shapes = standings.results->shapes;
  const std::string& name = shapes[0].shape[axis].name;
  Chart chart{
      "The winner's time against " + name + ", at all shapes", {name, true}, {"time (µs)", true}};
  for (const std::string& implementation : leading_implementations(standings))
    chart.series.push_back({implementation, Series::Style::marks});
  std::map<Value, double> places;
  for (const std::size_t shape : timed_shapes) places[shapes[shape].shape[axis].value] = 0;
  const bool is_numeric = is_size(places.begin()->first);
  for (auto& [value, x] : places) x = place_on(chart.x, value, is_numeric);
  for (const std::size_t position : spread_over(timed_shapes.size(), 2 * most_points_per_line)) {
    const std::size_t shape = timed_shapes[position];
    const VariantResult& best = *shapes[shape].fastest();
    for (Series& series : chart.series) {
      if (series.name != best.name.implementation) continue;
      series.points.push_back({places[shapes[shape].shape[axis].value], best.time->median,
                               timed(standings.labels[shape], best.name, *best.time)});
    }
  }
  return chart;
}

}  // namespace

Figures time_plots(const Standings& standings) {
  const auto& shapes = standings.results->shapes;
  const auto& varying_axes = standings.axes.varying_positions();
  Figures figures;
  for (const std::size_t axis : varying_axes) {
    Strings settings;
    std::map<std::string, std::vector<std::size_t>> lines;
    std::vector<std::size_t> timed_shapes;
    std::set<Value> values;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      if (standings.best_us[i] == 0) continue;
      Bindings others;
      for (const std::size_t other : varying_axes) {
        if (other != axis) others.push_back(shapes[i].shape[other]);
      }
      if (!lines.contains(describe(others))) settings.push_back(describe(others));
      lines[describe(others)].push_back(i);
      timed_shapes.push_back(i);
      values.insert(shapes[i].shape[axis].value);
    }
    if (values.size() < least_points_to_plot) continue;
    std::erase_if(settings, [&](const std::string& setting) {
      return lines[setting].size() < least_points_to_plot;
    });
    std::size_t on_lines = 0;
    for (const std::string& setting : settings) on_lines += lines[setting].size();
    const std::string name = "time_" + shapes[0].shape[axis].name;
    // Among many drawn shapes, some line up by chance.
    const bool is_drawn =
        varying_axes.size() > 1 && shapes.size() > many_shapes &&
        (!standings.results->ranges.empty() || 10 * on_lines < 9 * timed_shapes.size());
    if (settings.empty() || is_drawn) {
      figures.push_back(scatter_chart(standings, axis, timed_shapes).draw(name));
      continue;
    }
    for (const std::size_t slice : spread_over(settings.size(), most_slices_per_axis)) {
      const std::string& setting = settings[slice];
      Chart chart = time_chart(standings, axis, lines[setting]);
      chart.title = fmt::format("Best time against {}{}{}", chart.x.title,
                                setting.empty() ? "" : ", at ", setting);
      figures.push_back(chart.draw(name));
    }
  }
  return figures;
}

Figures roofline(const Standings& standings) {
  const Results& results = *standings.results;
  Chart chart{"Roofline",
              {"FLOP per byte", true},
              {"TFLOP/s", true},
              {{"winner", Series::Style::marks}, {"baseline", Series::Style::marks}}};
  double bandwidth = 0;  // TB/s
  double rate = 0;
  for (const std::size_t i : spread_over(results.shapes.size(), most_points_per_line)) {
    const ShapeResult& shape = results.shapes[i];
    if (shape.work_bytes.value_or(0) <= 0 || shape.work_flops.value_or(0) <= 0) continue;
    for (const auto& [series, finalist] :
         {std::pair(0, &shape.winner), std::pair(1, &shape.baseline)}) {
      if (!*finalist) continue;
      const double teraflops = *shape.teraflops(**finalist);
      const double gigabytes = *shape.gigabytes_per_second(**finalist);
      chart.series[series].points.push_back(
          {*shape.work_flops / *shape.work_bytes, teraflops,
           fmt::format("{}: {:.3g} TFLOP/s, {:.4g} GB/s\n{}", standings.labels[i], teraflops,
                       gigabytes, (*finalist)->name.text())});
      bandwidth = std::max(bandwidth, gigabytes / 1e3);
      rate = std::max(rate, teraflops);
    }
  }
  const auto& points = chart.series[0].points;
  const Environment& device = results.environment;
  // Even one point says something under a roof that was measured.
  if (points.size() < (device.ceilings ? 1 : least_points_to_plot)) return {};
  std::string source = "highest seen here";
  if (const auto& measured = device.ceilings) {
    const bool uses_matrix = std::any_of(results.shapes.begin(), results.shapes.end(),
                                         [](const ShapeResult& shape) {
                                           return shape.winner && shape.winner->explanation &&
                                                  shape.winner->explanation->ceiling == "matrix";
                                         }) ||
                             rate > measured->fp32_tflop_per_s;
    bandwidth = measured->read_gb_per_s / 1e3;
    if (uses_matrix && measured->matrix_tflop_per_s == 0) {
      source = "measured read, highest rate seen";
    } else {
      source = uses_matrix ? "measured read and matrix" : "measured read and FP32";
      rate = std::max(measured->fp32_tflop_per_s, uses_matrix ? measured->matrix_tflop_per_s : 0);
    }
  } else if (device.peak_gb_per_s > 0 && device.peak_fp32_tflop_per_s > 0) {
    source = "DRAM and FP32 on paper";
    std::tie(bandwidth, rate) = std::pair(device.peak_gb_per_s / 1e3, device.peak_fp32_tflop_per_s);
  }
  const double ridge = rate / bandwidth;
  const auto [least, most] =
      std::minmax_element(points.begin(), points.end(), [](auto& a, auto& b) { return a.x < b.x; });
  const double from = std::min(least->x, ridge) / 2.5;
  const std::string name =
      fmt::format("{}: {:.4g} GB/s, {:.3g} TFLOP/s", source, 1e3 * bandwidth, rate);
  const Series roof{
      name,
      Series::Style::guide,
      {{from, from * bandwidth}, {ridge, rate}, {std::max(most->x, ridge) * 2.5, rate}}};
  chart.series.push_back(roof);
  return {chart.draw("roofline")};
}

}  // namespace ksweep
