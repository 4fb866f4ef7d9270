#include "tune/contender_certification.hpp"

#include <algorithm>

#include "config/ranges.hpp"
#include "support/signals.hpp"
#include "tune/certification.hpp"

namespace ksweep {
namespace {

// The same from run to run, so that the sanitizer's verdicts are found in the cache.
std::set<std::size_t> shapes_to_certify_at(const Results& results,
                                           std::set<std::string> uncovered) {
  constexpr int ragged_per_region = 3;
  std::set<std::size_t> chosen;
  for (const Region& region : results.ranges) {
    const std::vector<Shape> corners = corners_of(region);
    int ragged = 0;
    for (std::size_t i = 0; i < results.shapes.size(); ++i) {
      const ShapeResult& shape = results.shapes[i];
      if (!shape.winner || !holds_shape(region, shape.shape)) continue;
      if (shape.shape == corners.front() || shape.shape == corners.back() ||
          ragged++ < ragged_per_region)
        chosen.insert(i);
    }
  }
  const auto covers_more = [&](const ShapeResult& shape) {
    std::size_t covered = 0;
    for (const VariantResult& variant : shape.variants)
      covered += variant.time ? uncovered.erase(key_of(variant.name)) : 0;
    return covered > 0;
  };
  for (const std::size_t shape : chosen) covers_more(results.shapes[shape]);
  for (std::size_t i = 0; i < results.shapes.size() && !uncovered.empty(); ++i) {
    if (covers_more(results.shapes[i])) chosen.insert(i);
  }
  return chosen;
}

}  // namespace

ContenderVerdicts certify_contenders(Results& results, const std::set<VariantId>& contenders,
                                     const Space& space, Target& target, const TuneOptions& options,
                                     Progress& progress) {
  Shortlist list;
  for (const VariantId id : contenders) list.anywhere.insert(key_of(name_of(space.candidate(id))));
  const std::set<std::size_t> chosen = shapes_to_certify_at(results, list.anywhere);
  ContenderVerdicts verdicts{.changed_shapes = {chosen.begin(), chosen.end()}};
  Results few;
  few.certification = results.certification;
  for (const std::size_t position : chosen) {
    ShapeResult& shape = few.shapes.emplace_back(results.shapes[position]);
    std::erase_if(shape.variants, [&](const VariantResult& one) {
      return !list.anywhere.contains(key_of(one.name));
    });
    list.at_shape.push_back(list.anywhere);
  }

  CertificationRound round(few, space, target.facts(), options, list);
  for (std::size_t i = 0; i < few.shapes.size(); ++i) {
    throw_if_interrupted();
    const std::vector<CertifyOrder> orders = round.orders_at(i);
    if (orders.empty()) continue;
    progress.begin_certifying(few.shapes[i].shape);
    round.note(i, orders, target.certify(few.shapes[i].shape, orders));
  }
  progress.begin_sanitizing();
  round.sanitize(target);
  round.finish();

  for (std::size_t i = 0; i < few.shapes.size(); ++i) {
    ShapeResult& shape = results.shapes[verdicts.changed_shapes[i]];
    shape.warnings = few.shapes[i].warnings;
    for (VariantResult& variant : shape.variants) {
      const VariantResult* judged = few.shapes[i].find(variant.name);
      if (judged == nullptr) continue;
      variant = *judged;
      if (variant.certified == false) verdicts.failed.insert(space.find(variant.name).value());
      if (variant.has_hazard) verdicts.hazardous.insert(space.find(variant.name).value());
    }
  }
  return verdicts;
}

}  // namespace ksweep
