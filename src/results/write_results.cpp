#include "results/write_results.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_map>

#include "results/json_values.hpp"
#include "results/verdicts.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

using ksweep::json_of;

void add_if_set(Json& object, const char* key, std::optional<double> value) {
  if (value) object[key] = rounded(*value);
}

void add_time(Json& object, const Estimate& time) {
  object["time_us"] = rounded_time(time.median);
  object["interval_us"] = {std::min(rounded(time.low), rounded_time(time.median)),
                           std::max(rounded(time.high), rounded_time(time.median))};
  object["samples"] = time.samples;
}

void add_counters(Json& object, const Counters& counters) {
  for (const auto& [name, value] : counters)
    object["counters"][name] = value == std::floor(value) ? value : rounded(value, 4);
}

Json json_of(const BuildRecord& build) {
  Json object = {{"implementation", build.implementation}, {"entry", build.entry}};
  if (!build.macros.empty()) object["macros"] = build.macros;
  if (build.resources) object.update(json_of(*build.resources));
  return object;
}

Json json_of(const SearchSummary& search) {
  Json object = {{"strategy", search.strategy}};
  if (search.budget) object["budget"] = *search.budget;
  add_if_set(object, "time_limit_s", search.time_limit_seconds);
  if (search.fixed_samples > 0) object["samples"] = search.fixed_samples;
  return object;
}

Json json_of(const Validation& validation) {
  Json object = {{"table", validation.table},
                 {"passed", validation.passed},
                 {"failed_picks", failed_picks(validation)},
                 {"max_regret", rounded(validation.max_regret)},
                 {"mean_regret", rounded(validation.mean_regret, 4)},
                 {"worst_regret", rounded(validation.worst_regret, 4)},
                 {"shapes", Json::array()}};
  if (validation.p95_regret) object["p95_regret"] = rounded(*validation.p95_regret, 4);
  if (const auto& interval = validation.mean_interval)
    object["mean_regret_interval"] = {rounded((*interval)[0], 4), rounded((*interval)[1], 4)};
  for (const auto& [shape, pick, regret] : validation.shapes) {
    object["shapes"].push_back({{"shape", json_of(shape)},
                                {"pick", pick ? json_of(*pick) : Json()},
                                {"regret", regret ? Json(rounded(*regret, 4)) : Json()}});
  }
  return object;
}

Json json_of(const Region& region) {
  Json object = json_of(region.corner);
  for (const AxisRange& range : region.ranges) {
    object[region.corner[range.axis].name] = {{"min", range.least},
                                              {"max", range.most},
                                              {"step", range.step},
                                              {"scale", range.is_linear ? "linear" : "log"}};
  }
  return {{"shape", object}, {"weight", region.weight}};
}

Json json_of(const Noise& noise) {
  Json object = {{"sm_mhz", {noise.least_sm_mhz, noise.most_sm_mhz}},
                 {"memory_mhz", noise.memory_mhz},
                 {"throttle_reasons", noise.throttle_reasons},
                 {"redone_samples", noise.redone_samples},
                 {"throttled_samples", noise.throttled_samples},
                 {"other_processes", noise.other_processes},
                 {"warm_up_seconds", rounded(noise.warm_up_seconds, 3)}};
  if (noise.graphics_processes > 0) object["graphics_processes"] = noise.graphics_processes;
  for (const std::string& key : noise.unknown) object[key] = nullptr;
  return object;
}

Json json_of(const Provenance& provenance) {
  Json object = {{"ksweep", provenance.version},
                 {"date", provenance.date},
                 {"sweep", provenance.sweep},
                 {"commit", provenance.commit.empty() ? Json() : Json(provenance.commit)},
                 {"dirty", provenance.dirty},
                 {"config_digest", provenance.config_digest},
                 {"source_digest", provenance.source_digest},
                 {"seed", provenance.seed}};
  if (!provenance.baseline.empty())
    object.update(
        {{"baseline", provenance.baseline}, {"baseline_digest", provenance.baseline_digest}});
  return object;
}

Json json_of(const ImplementationSummary& implementation) {
  Json object = {{"name", implementation.name},
                 {"parameters", Json::object()},
                 {"require", implementation.require},
                 {"launch", Json::array()}};
  for (const auto& [name, values] : implementation.parameters) {
    for (const Value& value : values) object["parameters"][name].push_back(json_of(value));
  }
  for (const LaunchText& text : implementation.launches) object["launch"].push_back(json_of(text));
  if (!implementation.own_tolerance.empty()) object["tolerance"] = implementation.own_tolerance;
  return object;
}

Json json_of(const std::optional<Finalist>& finalist, const ShapeResult& shape) {
  if (!finalist) return nullptr;
  Json object = json_of(finalist->name);
  add_time(object, finalist->time);
  add_if_set(object, "gb_per_s", shape.gigabytes_per_second(*finalist));
  add_if_set(object, "tflop_per_s", shape.teraflops(*finalist));
  for (const Geometry& launch : finalist->launches) object["launch"].push_back(json_of(launch));
  if (const auto& why = finalist->explanation) {
    if (!why->ceiling.empty())
      object.update({{"ceiling", why->ceiling}, {"share_of_ceiling", rounded(why->share, 4)}});
    object["reading"] = why->reading;
  }
  add_counters(object, finalist->counters);
  Json& samples = object["samples_us"] = Json::array();
  for (const double sample : finalist->samples) samples.push_back(rounded_time(sample));
  return object;
}

class Writer {
 public:
  std::string text(const Results& results) {
    Strings implementations;
    for (const auto& one : results.implementations)
      implementations.push_back(one_line(json_of(one)));
    Strings shapes;
    for (const ShapeResult& shape : results.shapes) shapes.push_back(shape_text(shape));
    Strings lines = member_lines({{"format", results_format},
                                  {"kernel", results.kernel},
                                  {"default_shape", json_of(results.default_shape)},
                                  {"verified", results.verified},
                                  {"complete", results.complete},
                                  {"environment", json_of(results.environment)},
                                  {"search", json_of(results.search)},
                                  {"provenance", json_of(results.provenance)}});
    if (const auto& done = results.certification) {
      lines.push_back(
          "\"certification\": " +
          one_line({{"sanitizer", done->sanitizer.empty() ? Json() : Json(done->sanitizer)}}));
    }
    if (const auto& part = results.shards) {
      lines.push_back("\"shards\": " + one_line({{"indexes", part->indexes},
                                                 {"count", part->count},
                                                 {"shapes", part->shapes},
                                                 {"shapes_digest", part->shapes_digest}}));
    }
    Strings ranges;
    for (const Region& region : results.ranges) ranges.push_back(one_line(json_of(region)));
    if (!ranges.empty()) lines.push_back("\"ranges\": " + json_block("[]", ranges, 1));
    add_name_lists(lines, results.conditions, results.layout);
    if (const auto& checked = results.validation) {
      lines.push_back("\"validation\": " + one_line(json_of(*checked)));
    }
    lines.push_back("\"implementations\": " + json_block("[]", implementations, 1));
    lines.push_back("\"shapes\": " + json_block("[]", shapes, 1));
    lines.push_back("\"builds\": " + json_block("[]", builds_, 1));
    return json_block("{}", lines, 0) + "\n";
  }

  std::string record(const ShapeResult& shape) {
    Strings lines = {"\"result\": " + shape_text(shape)};
    lines.push_back("\"builds\": " + json_block("[]", builds_, 1));
    std::string text = json_block("{}", lines, 0);
    std::erase(text, '\n');  // Those inside strings are escaped.
    return text;
  }

 private:
  std::size_t build_position(const BuildRecord& build) {
    const auto [known, is_new] = positions_.try_emplace(one_line(json_of(build)), builds_.size());
    if (is_new) builds_.push_back(known->first);
    return known->second;
  }

  // Results are mostly variants' lines, which repeat a few words.
  const std::string& quoted(const std::string& word) {
    const auto [known, is_new] = quoted_.try_emplace(word);
    if (is_new) known->second = one_line(word);
    return known->second;
  }

  std::string variant_text(const VariantResult& variant) {
    std::string text =
        R"({"implementation":)" + quoted(variant.name.implementation) + R"(,"parameters":{)";
    for (const auto& [name, value] : variant.name.parameters) {
      if (text.back() != '{') text += ',';
      const auto* integer = std::get_if<std::int64_t>(&value);
      const auto* flag = std::get_if<bool>(&value);
      text.append(quoted(name)).append(":");
      text += integer != nullptr ? std::to_string(*integer)
              : flag != nullptr  ? (*flag ? "true" : "false")
                                 : one_line(json_of(value));
    }
    text.append(R"(},"status":)").append(quoted(name_of(variant.outcome.status)));
    if (!variant.outcome.ok()) text.append(R"(,"detail":)").append(quoted(variant.outcome.detail));
    Json object = Json::object();
    if (variant.time) add_time(object, *variant.time);
    if (variant.voided_samples > 0) object["voided_samples"] = variant.voided_samples;
    if (variant.tied) object["tied"] = true;
    if (variant.screened) object["screened"] = true;
    if (variant.certified) object["certified"] = *variant.certified;
    if (variant.checked_launches > 0) object["checked_launches"] = variant.checked_launches;
    if (variant.has_hazard) object["hazard"] = true;
    for (const BuildRecord& build : variant.builds)
      object["builds"].push_back(build_position(build));
    add_counters(object, variant.counters);
    return object.empty() ? text + "}" : text + "," + one_line(object).substr(1);
  }

  std::string shape_text(const ShapeResult& shape) {
    Json head = {{"shape", json_of(shape.shape)}};
    if (shape.weight) head["weight"] = *shape.weight;
    if (shape.held_out) head["held_out"] = true;
    if (shape.skipped) head["skipped"] = *shape.skipped;
    head["winner"] = json_of(shape.winner, shape);
    head["baseline"] = json_of(shape.baseline, shape);
    add_if_set(head, "speedup", shape.speedup());
    add_if_set(head, "margin", shape.margin());
    if (shape.winner) head["ties"] = shape.ties();
    if (shape.work_bytes) head["work"]["bytes"] = *shape.work_bytes;
    if (shape.work_flops) head["work"]["flops"] = *shape.work_flops;
    if (!shape.warnings.empty()) head["warnings"] = shape.warnings;
    if (shape.noise) head["noise"] = json_of(*shape.noise);
    if (shape.untried > 0) head["untried"] = shape.untried;
    Strings variants;
    for (const VariantResult& variant : shape.variants) variants.push_back(variant_text(variant));
    Strings lines = member_lines(head);
    lines.push_back("\"variants\": " + json_block("[]", variants, 3));
    return json_block("{}", lines, 2);
  }

  Strings builds_;
  std::unordered_map<std::string, std::string> quoted_;
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace

std::string results_text(const Results& results) { return Writer().text(results); }

std::string shape_record(const ShapeResult& shape) { return Writer().record(shape); }

}  // namespace ksweep
