#include <algorithm>
#include <cmath>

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

Chart time_chart(const Standings& standings, std::optional<std::size_t> axis,
                 std::vector<std::size_t> line) {
  const auto& shapes = standings.results->shapes;
  const auto value_at = [&](std::size_t shape) {
    return axis ? shapes[shape].shape[*axis].value : Value(std::string());
  };
  std::sort(line.begin(), line.end(),
            [&](std::size_t a, std::size_t b) { return value_at(a) < value_at(b); });
  const Value least = value_at(line[0]);
  const bool is_numeric =
      std::holds_alternative<std::int64_t>(least) && std::get<std::int64_t>(least) > 0;
  Chart chart{"", {axis ? shapes[0].shape[*axis].name : "", true}, {"time (µs)", true}};
  for (const std::string& name : leading_implementations(standings)) chart.series.push_back({name});
  Series baseline{"baseline", Series::Style::dashed};
  Series winner{"winner", Series::Style::rings};
  for (const std::size_t position : spread_over(line.size(), most_points_per_line)) {
    const ShapeResult& shape = shapes[line[position]];
    const Value value = value_at(line[position]);
    const auto x = static_cast<double>(is_numeric ? std::get<std::int64_t>(value)
                                                  : std::ssize(chart.x.categories));
    if (!is_numeric) chart.x.categories.push_back(to_token(value));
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

}  // namespace

Figures time_plots(const Standings& standings) {
  if (standings.variants.empty()) return {};
  const auto& shapes = standings.results->shapes;
  const auto& varying_axes = standings.axes.varying_positions();
  if (varying_axes.empty()) {
    Chart chart = time_chart(standings, std::nullopt, {0});
    chart.title = "Best time of each implementation";
    return {chart.draw("time")};
  }
  Figures figures;
  for (const std::size_t axis : varying_axes) {
    Strings settings;
    std::map<std::string, std::vector<std::size_t>> lines;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      Bindings others;
      for (const std::size_t other : varying_axes) {
        if (other != axis) others.push_back(shapes[i].shape[other]);
      }
      if (standings.best_us[i] == 0) continue;
      if (!lines.contains(describe(others))) settings.push_back(describe(others));
      lines[describe(others)].push_back(i);
    }
    std::erase_if(settings, [&](const std::string& setting) { return lines[setting].size() < 2; });
    if (settings.empty()) {
      // Scattered shapes lie on no line, so they are shown together.
      settings = {varying_axes.size() > 1 ? "all shapes" : ""};
      lines[settings[0]] = spread_over(shapes.size(), shapes.size());
    }
    for (const std::size_t slice : spread_over(settings.size(), most_slices_per_axis)) {
      const std::string& setting = settings[slice];
      Chart chart = time_chart(standings, axis, lines[setting]);
      for (Series& series : chart.series) {
        if (setting == "all shapes" && series.style != Series::Style::rings)
          series.style = Series::Style::marks;
      }
      chart.title = fmt::format("Best time against {}{}{}", chart.x.title,
                                setting.empty() ? "" : ", at ", setting);
      figures.push_back(chart.draw("time_" + chart.x.title));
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
  if (points.empty()) return {};
  const Environment& device = results.environment;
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
