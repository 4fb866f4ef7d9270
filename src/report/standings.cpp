#include "report/standings.hpp"

#include <algorithm>
#include <unordered_map>

#include "dispatch/fit/timing_matrix.hpp"
#include "model/regret.hpp"

namespace ksweep {

Standings::Standings(const Results& results) : results(&results), axes(results.shapes) {
  const auto& shapes = results.shapes;
  std::unordered_map<std::string, std::size_t> positions;
  for (std::size_t at = 0; at < shapes.size(); ++at) {
    order.push_back(at);
    labels.push_back(axes.label(shapes[at].shape));
    const VariantResult* fastest = shapes[at].fastest();
    best_us.push_back(fastest != nullptr ? fastest->time->median : 0);
    for (const VariantResult& variant : shapes[at].variants) {
      const auto [place, is_new] = positions.try_emplace(key_of(variant.name), variants.size());
      VariantRecord& record =
          is_new ? variants.emplace_back(VariantRecord{&variant.name}) : variants[place->second];
      record.by_shape[at] = &variant;
      if (!variant.time) continue;
      record.regrets.add(regret(at, variant), shapes[at].weight.value_or(1));
      record.worst_regret = std::max(record.worst_regret, regret(at, variant));
      record.wins += shapes[at].winner && shapes[at].winner->name == variant.name ? 1 : 0;
    }
  }
  if (shapes.size() > many_shapes) {
    std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return comes_before(shapes[a].shape, shapes[b].shape);
    });
  }
  std::erase_if(variants, [](const VariantRecord& record) { return record.passed() == 0; });
  std::stable_sort(variants.begin(), variants.end(), [](const auto& a, const auto& b) {
    return a.regrets.value() < b.regrets.value();
  });
}

double Standings::regret(std::size_t shape, const VariantResult& variant) const {
  return regret_of(variant.time->median, best_us[shape]);
}

}  // namespace ksweep
