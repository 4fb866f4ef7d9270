#include "cluster/merge.hpp"

#include <algorithm>

#include "config/shape_list.hpp"

namespace ksweep {
namespace {

std::vector<std::pair<const char*, std::string>> origin_of(const Results& part) {
  const Environment& environment = part.environment;
  const auto& shards = part.shards;
  return {{"kernel", part.kernel},
          {"device", environment.device},
          {"sources", part.provenance.source_digest},
          {"config", part.provenance.config_digest},
          {"--baseline", part.provenance.baseline_digest},
          {"axes", describe(part.default_shape)},
          {"cache mode", environment.cache},
          {"timer", environment.timer},
          {"number of shards", shards ? std::to_string(shards->count) : "none"},
          {"sweep's shapes",
           shards ? fmt::format("{}: {}", shards->shapes, shards->shapes_digest) : ""}};
}

void check_one_origin(const ResultsFile& first, const ResultsFile& other) {
  const auto ours = origin_of(first.results);
  const auto theirs = origin_of(other.results);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] == theirs[i]) continue;
    throw InputError(
        "{} and {} differ in their {} ({} and {}); run one of them again, or merge them apart",
        first.name, other.name, ours[i].first, shorten(ours[i].second, 60),
        shorten(theirs[i].second, 60));
  }
}

std::string search_in_words(const SearchSummary& search) {
  std::string text = search.strategy;
  if (search.budget) text += fmt::format(", budget {}", *search.budget);
  if (search.time_limit_seconds) text += fmt::format(", {:g} s", *search.time_limit_seconds);
  if (search.fixed_samples > 0) text += ", " + count_of(search.fixed_samples, "sample");
  return text;
}

// Parts may differ in these, but the merged file has room for only one of each.
std::vector<std::pair<const char*, std::string>> method_of(const Results& part) {
  return {
      {"search", search_in_words(part.search)},
      {"compiler", part.environment.compiler},
      {"driver", part.environment.driver},
      {"device facts", describe(part.environment.facts)},
      {"use of compute-sanitizer", part.certification.value_or(CertificationSummary()).sanitizer},
      {"seed", std::to_string(part.provenance.seed)},
      {"version of ksweep", part.provenance.version}};
}

// As warnings of the part's shapes, which stay with them in the merged file.
void note_other_method(const ResultsFile& first, ResultsFile& other) {
  const auto ours = method_of(first.results);
  const auto theirs = method_of(other.results);
  const auto shown = [](const std::string& value) {
    return value.empty() ? "unknown" : shorten(value, 120);
  };
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] == theirs[i]) continue;
    const std::string warning = fmt::format(
        R"({0} differs from {1} in its {2} ("{3}" against "{4}"); the results state that of {1})",
        fs::path(other.name).filename().string(), fs::path(first.name).filename().string(),
        ours[i].first, shown(theirs[i].second), shown(ours[i].second));
    for (ShapeResult& shape : other.results.shapes) shape.warnings.push_back(warning);
  }
}

void join_shards(std::vector<ResultsFile>& parts, Merged& merged) {
  Shards& all = *merged.results.shards;
  std::map<std::size_t, std::size_t> holders;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (const std::size_t index : parts[i].results.shards->indexes) {
      if (const auto [holder, is_new] = holders.try_emplace(index, i); !is_new) {
        throw InputError("shard {}/{} is repeated, in {} and {}; leave one out", index, all.count,
                         parts[holder->second].name, parts[i].name);
      }
      all.indexes.insert(index);
    }
  }
  std::vector<std::size_t> taken(parts.size());
  for (std::size_t position = 0; position < all.shapes; ++position) {
    const auto holder = holders.find(position % all.count);
    if (holder == holders.end()) continue;
    auto& shapes = parts[holder->second].results.shapes;
    if (const std::size_t own = taken[holder->second]++; own < shapes.size())
      merged.results.shapes.push_back(std::move(shapes[own]));
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (taken[i] != parts[i].results.shapes.size())
      throw InputError("{}: shapes: it has {}, but its shards should have {}; run it again",
                       parts[i].name, parts[i].results.shapes.size(), taken[i]);
  }
  for (std::size_t index = 0; index < all.count; ++index) {
    if (!holders.contains(index)) merged.missing_shards.push_back(index);
  }
  if (merged.missing_shards.empty()) merged.results.shards.reset();
}

void join_in_order(std::vector<ResultsFile>& parts, Results& results) {
  std::map<std::string, std::string> holders;
  for (auto& [name, part] : parts) {
    for (ShapeResult& shape : part.shapes) {
      if (const auto [holder, is_new] = holders.try_emplace(shape_key(shape.shape), name); !is_new)
        throw InputError("the shape {} is repeated, in {} and {}; leave one out",
                         describe(shape.shape), holder->second, name);
      results.shapes.push_back(std::move(shape));
    }
  }
}

}  // namespace

Merged merge_results(std::vector<ResultsFile> parts) {
  // The first part speaks for all, so it must be one that measured something.
  std::stable_partition(parts.begin(), parts.end(),
                        [](const ResultsFile& part) { return !part.results.shapes.empty(); });
  std::vector<ShapeResult> first_shapes = std::exchange(parts.at(0).results.shapes, {});
  Merged merged{parts[0].results, {}};
  parts[0].results.shapes = std::move(first_shapes);
  Results& results = merged.results;
  results.validation.reset();
  results.complete = true;
  for (ResultsFile& file : parts) {
    check_one_origin(parts[0], file);
    note_other_method(parts[0], file);
    const Results& part = file.results;
    results.verified = results.verified && part.verified;
    if (!part.certification) results.certification.reset();
    // A part that is itself a merge may be marked incomplete only because shards were missing. That
    // does not carry over unless it has skipped shapes.
    const bool has_gaps = std::any_of(part.shapes.begin(), part.shapes.end(),
                                      [](const ShapeResult& shape) { return shape.skipped; });
    results.complete = results.complete && (part.complete || (part.shards && !has_gaps));
    results.environment.tick_us = std::max(results.environment.tick_us, part.environment.tick_us);
    if (!results.environment.ceilings) results.environment.ceilings = part.environment.ceilings;
    results.provenance.date = std::max(results.provenance.date, part.provenance.date);
    results.provenance.dirty = results.provenance.dirty || part.provenance.dirty;
  }
  results.shards ? join_shards(parts, merged) : join_in_order(parts, results);
  results.complete = results.complete && merged.missing_shards.empty();
  return merged;
}

}  // namespace ksweep
