#include <algorithm>
#include <cmath>

#include "report/chart.hpp"
#include "report/plots.hpp"

namespace ksweep {
namespace {

constexpr std::size_t most_parameter_plots = 24;

// Times over the best one, by a parameter's value and then by shape.
using RatiosByValue = std::map<Value, std::map<std::size_t, std::vector<double>>>;

Chart parameter_chart(const std::string& title, const std::string& parameter,
                      const RatiosByValue& ratios) {
  Chart chart{.title = title,
              .x = {parameter},
              .y = {"time / winner's", true, {}, "×"},
              .series = {{"best with this value"}, {"median"}},
              .width = 380,
              .height = 150};
  for (const auto& [value, by_shape] : ratios) {
    std::array<double, 2> logs = {};
    for (const auto& [shape, all] : by_shape) {
      logs[0] += std::log(*std::min_element(all.begin(), all.end()));
      logs[1] += std::log(median(all));
    }
    for (const std::size_t i : {0, 1}) {
      const double ratio = std::exp(logs[i] / static_cast<double>(by_shape.size()));
      chart.series[i].points.push_back(
          {static_cast<double>(chart.x.categories.size()), ratio,
           fmt::format("{}={}, {}: {:.3f}× the winner's time\ngeometric mean over {}", parameter,
                       to_token(value), chart.series[i].name, ratio,
                       count_of(by_shape.size(), "shape"))});
    }
    chart.x.categories.push_back(to_token(value));
  }
  return chart;
}

// Where only contenders were timed, a value would be judged just where it does well.
void keep_shapes_with_every_value(RatiosByValue& ratios) {
  RatiosByValue kept = ratios;
  for (auto& entry : kept) {
    std::erase_if(entry.second, [&](const auto& shape) {
      return std::any_of(ratios.begin(), ratios.end(),
                         [&](const auto& other) { return !other.second.contains(shape.first); });
    });
  }
  if (!kept.begin()->second.empty()) ratios = std::move(kept);
}

}  // namespace

ParameterEffects parameter_effects(const Standings& standings) {
  std::vector<std::pair<std::string, std::string>> order;
  std::map<std::pair<std::string, std::string>, RatiosByValue> ratios;
  for (const VariantRecord& record : standings.variants) {
    for (const auto& [parameter, value] : record.name->parameters) {
      const auto [entry, is_new] = ratios.try_emplace({record.name->implementation, parameter});
      if (is_new) order.push_back(entry->first);
      for (const auto& [shape, variant] : record.by_shape) {
        if (variant->time)
          entry->second[value][shape].push_back(1 + standings.regret(shape, *variant));
      }
    }
  }
  ParameterEffects effects{{}, {{"parameter", "value", "best with this value", "median"}}};
  for (const auto& key : order) {
    if (ratios[key].size() < 2) continue;
    if (!standings.results->ranges.empty()) keep_shapes_with_every_value(ratios[key]);
    const Chart chart = parameter_chart(key.second + " of " + key.first, key.second, ratios[key]);
    if (ratios[key].size() >= least_points_to_plot) {
      if (effects.plots.size() < most_parameter_plots)
        effects.plots.push_back(chart.draw("parameter_" + key.second));
      continue;
    }
    for (std::size_t i = 0; i < chart.x.categories.size(); ++i) {
      effects.rows.push_back({chart.title, chart.x.categories[i],
                              fmt::format("{:.3f}×", chart.series[0].points[i].y),
                              fmt::format("{:.3f}×", chart.series[1].points[i].y)});
    }
  }
  return effects;
}

}  // namespace ksweep
