#include "tune/range_results.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <limits>

#include "dispatch/fit/conditions.hpp"
#include "dispatch/fit/fit.hpp"
#include "space/regions.hpp"
#include "tune/certification.hpp"
#include "tune/validation.hpp"

namespace ksweep {
namespace {

// A table of ranges stands for shapes that nobody tried, and a fault at one may be at any of them.
void spread_faults(Results& results) {
  std::map<std::string, Outcome> faults;
  for (const ShapeResult& shape : results.shapes) {
    for (const VariantResult& variant : shape.variants) {
      const auto& [status, detail] = variant.outcome;
      if (is_fault(status) && !detail.starts_with(failed_elsewhere_words))
        faults.try_emplace(
            key_of(variant.name),
            Outcome{status, fmt::format("{} at another shape: {}: {}", failed_elsewhere_words,
                                        describe(shape.shape), detail)});
    }
  }
  for (std::size_t i = 0; i < results.shapes.size() && !faults.empty(); ++i) {
    ShapeResult& shape = results.shapes[i];
    for (VariantResult& variant : shape.variants) {
      const auto fault = variant.time ? faults.find(key_of(variant.name)) : faults.end();
      if (fault != faults.end())
        variant = {.name = variant.name, .outcome = fault->second, .builds = variant.builds};
    }
    if (shape.baseline && faults.contains(key_of(shape.baseline->name))) shape.baseline.reset();
  }
}

std::set<std::string> trusted_variants(const Results& results) {
  std::set<std::string> trusted;
  for (const ShapeResult& shape : results.shapes) {
    for (const VariantResult& variant : shape.variants) {
      if (variant.time && (variant.certified == true || !results.certification))
        trusted.insert(key_of(variant.name));
    }
  }
  return trusted;
}

void name_winner(ShapeResult& shape, const std::set<std::string>& trusted) {
  if (shape.winner && trusted.contains(key_of(shape.winner->name))) return;
  shape.winner.reset();
  for (const VariantResult& variant : shape.variants) {
    if (variant.time && (!shape.winner || variant.time->median < shape.winner->time.median) &&
        trusted.contains(key_of(variant.name)))
      shape.winner = Finalist{variant.name, *variant.time};
  }
  shape.mark_ties();
}

void weigh_by_traffic(std::vector<ShapeResult>& results, const Traffic& traffic) {
  std::vector<Shape> shapes;
  shapes.reserve(results.size());
  for (const ShapeResult& shape : results) shapes.push_back(shape.shape);
  const std::vector<double> shares = traffic.shares(shapes);
  for (std::size_t i = 0; i < results.size(); ++i) results[i].weight = shares[i];
}

// Certification is of variants, wherever it took place. So what it found at a held-out shape
// counts.
Results without_held_out(const Results& results, const std::set<std::string>& trusted) {
  Results rest = results;
  std::erase_if(rest.shapes, [](const ShapeResult& shape) { return shape.held_out; });
  for (ShapeResult& shape : rest.shapes) {
    for (VariantResult& variant : shape.variants) {
      if (variant.time && rest.certification && trusted.contains(key_of(variant.name)))
        variant.certified = true;
    }
  }
  return rest;
}

std::optional<Validation> judge_on_held_out(const Results& results,
                                            const std::set<std::string>& trusted) {
  Results held_out;
  held_out.environment = results.environment;
  for (const ShapeResult& shape : results.shapes) {
    // They were drawn from the traffic, so they count alike.
    if (shape.held_out) held_out.shapes.emplace_back(shape).weight.reset();
  }
  std::vector<ResultsFile> files;
  files.push_back({"", without_held_out(results, trusted)});
  const auto& rest = files[0].results.shapes;
  if (held_out.shapes.empty() ||
      std::none_of(rest.begin(), rest.end(), [](const ShapeResult& shape) { return shape.winner; }))
    return std::nullopt;
  Pool pool = pool_results(std::move(files), false);
  fold_conditions(pool, false);
  const Table table = fit_table(pool, {}).table;
  const auto pick_at = [&](const Shape& shape) { return table.pick_at(table.devices[0], shape); };
  Validation validation = validate_picks(held_out, pick_at, std::numeric_limits<double>::max());
  validation.max_regret = 0;
  return validation;
}

}  // namespace

void conclude_ranges(Results& results) {
  spread_failures(results);
  spread_faults(results);
  const std::set<std::string> trusted = trusted_variants(results);
  for (ShapeResult& shape : results.shapes) name_winner(shape, trusted);
  if (trusted.empty()) {
    results.shapes.at(0).warnings.emplace_back(
        R"(every variant fails somewhere in the ranges, so none can win; rule such shapes out with "require" or a "step")");
  }
  weigh_by_traffic(results.shapes, Traffic(results.ranges));
  results.validation = judge_on_held_out(results, trusted);
}

}  // namespace ksweep
