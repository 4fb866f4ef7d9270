#include "search/contenders.hpp"

#include <algorithm>

namespace ksweep {

void add_contenders(std::span<const ShapeLosses> shapes, std::size_t count,
                    const std::function<bool(VariantId)>& is_eligible,
                    std::set<VariantId>& chosen) {
  // A shape without any variant is worse than one with the slowest.
  constexpr double uncovered = 1e6;
  constexpr double least_mean_gain = 2e-5;
  std::vector<double> regrets(shapes.size(), uncovered);
  const auto cover_with = [&](VariantId id) {
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      if (const auto loss = shapes[i].find(id); loss != shapes[i].end())
        regrets[i] = std::min(regrets[i], loss->second);
    }
  };
  for (const VariantId id : chosen) {
    if (is_eligible(id)) cover_with(id);
  }
  for (std::size_t added = 0; added < count; ++added) {
    std::map<VariantId, double> gains;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      for (const auto& [id, loss] : shapes[i]) {
        if (loss < regrets[i]) gains[id] += regrets[i] - loss;
      }
    }
    std::erase_if(gains, [&](const auto& gain) { return !is_eligible(gain.first); });
    const auto best =
        std::max_element(gains.begin(), gains.end(),
                         [](const auto& a, const auto& b) { return a.second < b.second; });
    if (best == gains.end() || best->second < least_mean_gain * static_cast<double>(shapes.size()))
      return;
    chosen.insert(best->first);
    cover_with(best->first);
  }
}

}  // namespace ksweep
