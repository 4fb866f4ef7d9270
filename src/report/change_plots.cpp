#include <algorithm>
#include <cmath>

#include "compare/comparison_table.hpp"
#include "report/chart.hpp"
#include "report/plots.hpp"
#include "support/units.hpp"

namespace ksweep {

Figures ratio_plot(const Comparison& comparison) {
  const std::size_t ratios =
      std::count_if(comparison.shapes.begin(), comparison.shapes.end(),
                    [](const ComparedShape& shape) { return shape.ratio.has_value(); });
  if (ratios < least_points_to_plot) return {};
  const ComparisonTable table(comparison);
  Chart chart{.title = fmt::format("{} over {}", comparison.b, comparison.a),
              .x = {"", false, table.labels},
              .y = {"B / A (lower is faster)", true},
              .band = std::pair(std::max(0.5, 1 - comparison.margin), 1 + comparison.margin),
              .width = 760};
  // Labels of one axis need its name only once.
  const std::string prefix = table.labels[0].substr(0, table.labels[0].find('=') + 1);
  const auto is_value = [&](const std::string& label) {
    return label.starts_with(prefix) && label.find(' ') == std::string::npos;
  };
  if (!prefix.empty() && std::all_of(table.labels.begin(), table.labels.end(), is_value)) {
    chart.x.title = prefix.substr(0, prefix.size() - 1);
    for (std::string& label : chart.x.categories) label.erase(0, prefix.size());
  }
  for (const Change verdict : {Change::faster, Change::slower, Change::same, Change::unsure}) {
    Series& series = chart.series.emplace_back(Series{name_of(verdict), Series::Style::marks});
    for (std::size_t i = 0; i < comparison.shapes.size(); ++i) {
      const auto& ratio = comparison.shapes[i].ratio;
      if (!ratio || comparison.shapes[i].verdict != verdict) continue;
      const Strings& row = table.rows[i + 1];
      // The axis is limited, so that one very wide interval does not flatten the others. One that
      // holds 1 still crosses that line.
      const std::pair shown(std::max(ratio->low, std::min(ratio->value() / 2, 0.8)),
                            std::min(ratio->high, std::max(ratio->value() * 2, 1.25)));
      series.points.push_back({static_cast<double>(i), ratio->value(),
                               fmt::format("{}: {} ({}), {}\nA {}, B {}", row[0], row[3], row[4],
                                           row[5], row[1], row[2]),
                               shown});
    }
  }
  chart.series.insert(chart.series.begin(),
                      {"no change",
                       Series::Style::guide,
                       {{-0.5, 1}, {static_cast<double>(table.labels.size()) - 0.5, 1}}});
  return {chart.draw("ratio")};
}

std::string revision_of(const Results& results) {
  const Provenance& origin = results.provenance;
  return origin.commit.empty() ? origin.source_digest.substr(0, 8)
                               : origin.commit.substr(0, 8) + (origin.dirty ? "+" : "");
}

std::string history_text(const std::vector<const Results*>& runs) {
  std::map<std::string, double> first_us;
  for (const ShapeResult& shape : runs.front()->shapes) {
    if (shape.winner) first_us[describe(shape.shape)] = shape.winner->time.median;
  }
  Mean logs;
  for (const ShapeResult& shape : runs.back()->shapes) {
    const auto first = first_us.find(describe(shape.shape));
    if (shape.winner && first != first_us.end())
      logs.add(std::log(shape.winner->time.median / first->second), shape.weight.value_or(1));
  }
  if (logs.count() == 0) return "The first and the last run have no shape in common";
  return fmt::format(
      "From {} to {}, the winners take {:.3f} times as long (the geometric mean at {})",
      revision_of(*runs.front()), revision_of(*runs.back()), std::exp(logs.value()),
      count_of(logs.count(), "shape"));
}

Figures history_plot(const std::vector<const Results*>& runs) {
  if (runs.size() < least_points_to_plot) return {};
  const Standings latest(*runs.back());
  Chart chart{.title = "The winners' times, by revision",
              .x = {"revision, oldest first"},
              .y = {"time / its first", true, {}, "×"},
              .width = 760};
  std::map<std::string, std::size_t> shown;
  for (const std::size_t shape : spread_over(latest.labels.size(), Chart::colours)) {
    shown[describe(runs.back()->shapes[shape].shape)] = chart.series.size();
    chart.series.push_back({latest.labels[shape]});
  }
  Series overall{"geometric mean of all shapes", Series::Style::dashed};
  std::map<std::string, double> first_us;
  for (const Results* run : runs) {
    const auto x = static_cast<double>(chart.x.categories.size());
    const std::string when =
        chart.x.categories.emplace_back(revision_of(*run)) + " " + run->provenance.date;
    double logs = 0;
    double count = 0;
    for (const ShapeResult& shape : run->shapes) {
      if (!shape.winner) continue;
      const std::string key = describe(shape.shape);
      const double time = shape.winner->time.median;
      const double ratio = time / first_us.try_emplace(key, time).first->second;
      logs += std::log(ratio);
      ++count;
      if (!shown.contains(key)) continue;
      Series& series = chart.series[shown[key]];
      series.points.push_back({x, ratio,
                               fmt::format("{}\n{}: {} ({:.3f}×)\n{}", when, series.name,
                                           format_time(time), ratio, shape.winner->name.text())});
    }
    if (count > 0)
      overall.points.push_back(
          {x, std::exp(logs / count), fmt::format("{}\n{:.3f}×", when, std::exp(logs / count))});
  }
  chart.series.push_back(overall);
  return {chart.draw("history")};
}

}  // namespace ksweep
