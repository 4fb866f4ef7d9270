#include <algorithm>
#include <cmath>

#include "report/chart.hpp"
#include "report/plots.hpp"

namespace ksweep {
namespace {

constexpr std::size_t most_parameter_plots = 24;

// Times over the best one, by a parameter's value and then by shape.
using RatiosByValue = std::map<Value, std::map<std::size_t, std::vector<double>>>;

Figure parameter_plot(const std::string& title, const std::string& parameter,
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
  return chart.draw("parameter_" + parameter);
}

}  // namespace

Figures parameter_plots(const Standings& standings) {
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
  Figures figures;
  for (const auto& key : order) {
    if (ratios[key].size() < 2 || figures.size() == most_parameter_plots) continue;
    figures.push_back(parameter_plot(key.second + " of " + key.first, key.second, ratios[key]));
  }
  return figures;
}

}  // namespace ksweep
