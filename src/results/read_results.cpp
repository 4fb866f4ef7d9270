#include "results/read_results.hpp"

#include "results/import/benchmarks.hpp"
#include "results/json_document.hpp"
#include "results/json_values.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

// For each variant of a shape, its positions in the list of builds.
using BuildPositions = std::vector<std::vector<std::size_t>>;

Estimate read_time(const Json& object) {
  const double time = object.at("time_us");
  if (!(time > 1e-9 && time < 1e18))
    throw std::invalid_argument(fmt::format("{} is no \"time_us\"", time));
  const Json& interval = member_or_empty(object, "interval_us");
  if (interval.empty() || time < interval.at(0).get<double>() ||
      time > interval.at(1).get<double>())
    return {time, time, time, 1};
  return {time, interval[0], interval[1], object.value("samples", std::size_t{1})};
}

BuildRecord read_build(const Json& object) {
  BuildRecord build{
      object.at("implementation"), object.at("entry"), object.value("macros", Strings()), {}};
  if (object.contains("registers")) {
    build.resources = {object["registers"], object.at("spill_store_bytes"),
                       object.at("spill_load_bytes"), object.at("stack_bytes"),
                       object.at("static_shared_bytes")};
  }
  return build;
}

std::optional<Finalist> read_finalist(const Json& object) {
  if (object.empty()) return std::nullopt;
  Finalist finalist{read_variant_name(object), read_time(object),
                    object.value("samples_us", std::vector<double>())};
  for (const Json& launch : member_or_empty(object, "launch")) {
    finalist.launches.push_back(read_launch_geometry(launch));
  }
  member_or_empty(object, "counters").get_to(finalist.counters);
  if (object.contains("reading")) {
    finalist.explanation = {object.value("ceiling", ""), object.value("share_of_ceiling", 0.0),
                            object["reading"]};
  }
  return finalist;
}

VariantResult read_variant(const Json& object) {
  VariantResult variant{read_variant_name(object)};
  const auto& status = object.at("status").get_ref<const std::string&>();
  const auto known = enum_named<Status>(status);
  if (known != Status::ok)
    variant.outcome = {known.value_or(Status::launch_error),
                       (known ? "" : status + ": ") + object.value("detail", "")};
  variant.certified = optional_at<bool>(object, "certified");
  variant.checked_launches = object.value("checked_launches", std::size_t{0});
  variant.has_hazard = object.value("hazard", false);
  if (!variant.outcome.ok()) return variant;
  variant.time = read_time(object);
  variant.voided_samples = object.value("voided_samples", 0);
  variant.tied = object.value("tied", false);
  variant.screened = object.value("screened", false);
  member_or_empty(object, "counters").get_to(variant.counters);
  return variant;
}

Noise read_noise(const Json& object) {
  Noise noise{.redone_samples = object.at("redone_samples"),
              .throttled_samples = object.at("throttled_samples"),
              .warm_up_seconds = object.at("warm_up_seconds"),
              .graphics_processes = object.value("graphics_processes", 0U)};
  const auto read = [&](const char* key, auto& figure) {
    if (object.at(key).is_null()) {
      noise.unknown.insert(key);
    } else {
      object.at(key).get_to(figure);
    }
  };
  std::array<unsigned, 2> sm_mhz{};
  read("sm_mhz", sm_mhz);
  noise.least_sm_mhz = sm_mhz[0];
  noise.most_sm_mhz = sm_mhz[1];
  read("memory_mhz", noise.memory_mhz);
  read("throttle_reasons", noise.throttle_reasons);
  read("other_processes", noise.other_processes);
  return noise;
}

ShapeResult read_shape(const Json& object) {
  const Json& work = member_or_empty(object, "work");
  ShapeResult shape{.shape = read_bindings(object.at("shape")),
                    .skipped = optional_at<std::string>(object, "skipped"),
                    .winner = read_finalist(member_or_empty(object, "winner")),
                    .baseline = read_finalist(member_or_empty(object, "baseline")),
                    .untried = object.value("untried", std::uint64_t{0}),
                    .work_bytes = optional_at<double>(work, "bytes"),
                    .work_flops = optional_at<double>(work, "flops"),
                    .warnings = object.value("warnings", Strings()),
                    .weight = read_weight(object),
                    .held_out = object.value("held_out", false)};
  if (object.contains("noise")) shape.noise = read_noise(object["noise"]);
  const Json& variants =
      shape.skipped ? member_or_empty(object, "variants") : object.at("variants");
  shape.variants.reserve(variants.size());
  for (const Json& variant : variants) shape.variants.push_back(read_variant(variant));
  return shape;
}

BuildPositions read_build_positions(const Json& shape) {
  BuildPositions positions;
  for (const Json& variant : member_or_empty(shape, "variants")) {
    positions.push_back(variant.value("builds", std::vector<std::size_t>()));
  }
  return positions;
}

void attach_builds(const BuildPositions& positions, const Json& builds, ShapeResult& shape) {
  for (std::size_t i = 0; i < positions.size(); ++i) {
    for (const std::size_t position : positions[i])
      shape.variants[i].builds.push_back(read_build(builds.at(position)));
  }
}

ImplementationSummary read_summary(const Json& object) {
  ImplementationSummary summary{.name = object.at("name"),
                                .require = object.value("require", Strings())};
  for (const auto& [name, values] : member_or_empty(object, "parameters").items()) {
    auto& list = summary.parameters.emplace_back(name, std::vector<Value>()).second;
    for (const Json& value : values) list.push_back(value_from_json(value));
  }
  for (const Json& launch : member_or_empty(object, "launch"))
    summary.launches.push_back(read_launch_text(launch));
  member_or_empty(object, "tolerance").get_to(summary.own_tolerance);
  return summary;
}

Validation read_validation(const Json& object) {
  Validation validation{object.at("table"), object.at("max_regret"), object.at("mean_regret"),
                        object.at("worst_regret"), object.at("passed")};
  validation.p95_regret = optional_at<double>(object, "p95_regret");
  validation.mean_interval = optional_at<std::array<double, 2>>(object, "mean_regret_interval");
  for (const Json& one : object.at("shapes")) {
    auto& checked =
        validation.shapes.emplace_back(Validation::Checked{read_bindings(one.at("shape"))});
    if (!one.at("pick").is_null()) checked.pick = read_variant_name(one["pick"]);
    checked.regret = optional_at<double>(one, "regret");
  }
  return validation;
}

Region read_region(const Json& object, const Bindings& defaults) {
  Region region{defaults, {}, read_weight(object).value_or(1)};
  for (std::size_t axis = 0; axis < defaults.size(); ++axis) {
    const Json& given = object.at("shape").at(defaults[axis].name);
    region.corner[axis].value = value_from_json(given.is_object() ? given.at("min") : given);
    if (region.corner[axis].value.index() != defaults[axis].value.index())
      throw std::invalid_argument("its axes are not those of the shapes");
    if (!given.is_object()) continue;
    const AxisRange range{axis, given.at("min"), given.at("max"), given.at("step"),
                          given.at("scale") == "linear"};
    if (range.step < 1 || range.least > range.most) throw std::invalid_argument("a range is empty");
    region.ranges.push_back(range);
  }
  return region;
}

Provenance read_provenance(const Json& object) {
  return {
      object.value("ksweep", ""),        object.value("date", ""),
      object.value("sweep", ""),         optional_at<std::string>(object, "commit").value_or(""),
      object.value("dirty", false),      object.value("config_digest", ""),
      object.value("source_digest", ""), object.value("seed", std::uint64_t{0}),
      object.value("baseline", ""),      object.value("baseline_digest", "")};
}

void read_head(const std::string& file, const Json& root, Results& results) {
  const auto at = [&](const char* key, const std::function<void(const Json&)>& read) {
    if (root.contains(key)) reading(file, key, [&] { read(root[key]); });
  };
  at("kernel", [&](const Json& value) { results.kernel = value; });
  at("verified", [&](const Json& value) { results.verified = value; });
  at("complete", [&](const Json& value) { results.complete = value; });
  at("environment", [&](const Json& value) { results.environment = read_environment(value); });
  at("default_shape", [&](const Json& value) { results.default_shape = read_bindings(value); });
  at("shards", [&](const Json& value) {
    results.shards = {value.at("indexes"), value.at("count"), value.at("shapes"),
                      value.at("shapes_digest")};
    const auto& [indexes, count, shapes, digest] = *results.shards;
    if (indexes.empty() || *indexes.rbegin() >= count || count > most_shards ||
        shapes > most_shards)
      throw std::invalid_argument("its numbers do not fit together");
  });
  at("certification", [&](const Json& value) {
    results.certification = {optional_at<std::string>(value, "sanitizer").value_or("")};
  });
  at("conditions", [&](const Json& value) { value.get_to(results.conditions); });
  at("layout", [&](const Json& value) { value.get_to(results.layout); });
  at("validation", [&](const Json& value) { results.validation = read_validation(value); });
  at("provenance", [&](const Json& value) { results.provenance = read_provenance(value); });
  at("search", [&](const Json& value) {
    results.search = {value.value("strategy", ""), optional_at<std::size_t>(value, "budget"),
                      optional_at<double>(value, "time_limit_s"),
                      value.value("samples", std::size_t{0})};
  });
  at("implementations", [&](const Json& value) {
    for (const Json& one : value) results.implementations.push_back(read_summary(one));
  });
}

// Empty when it looks like results.
std::string foreign_kind(const Json& root) {
  if (const auto* format = benchmark_format(root)) return fmt::format("{} output", format->tool);
  if (root.contains("devices")) return "a dispatch table";
  if (root.contains("geometric_mean")) return "a comparison";
  if (root.contains("tune_params_keys") || root.contains("results")) {
    return "another tuner's file, which `ksweep replay` converts";
  }
  const bool is_config = root.contains("implementations") || root.contains("kernel");
  if (is_config && !root.contains("environment")) {
    return "no results file: it has no \"environment\". A sweep is for `ksweep run`";
  }
  for (const char* key : {"format", "kernel", "environment", "shapes"}) {
    if (!root.contains(key)) return fmt::format("no results file: it has no \"{}\"", key);
  }
  return "";
}

void check_kind(const Json& root, const std::string& file) {
  if (const std::string kind = foreign_kind(root); !kind.empty()) {
    throw InputError("{}: this is {}; give {}", file, kind, results_kind);
  }
  if (root["format"] != results_format) {
    throw InputError("{}: format: this version reads format {}, not {}; upgrade ksweep", file,
                     results_format, shorten(root["format"].dump(), 40));
  }
}

std::string shape_key_at(std::size_t position) { return fmt::format("shapes[{}]", position); }

[[noreturn]] void refuse_axes(const Bindings& defaults, const Bindings& shape) {
  for (const auto& [name, like] : defaults) {
    const Value* value = find_value(shape, name);
    if (value == nullptr || value->index() != like.index() || !is_axis_value(like)) {
      throw std::invalid_argument(
          fmt::format("the axis \"{}\" must be an integer in every shape, or a string", name));
    }
  }
  throw std::invalid_argument("it has axes that other shapes lack");
}

}  // namespace

StoredFile::StoredFile(const fs::path& file, std::string_view wanted, Builds builds)
    : name_(file.string()), builds_(builds) {
  root_ = read_json_document(file, wanted, [&](const Json& shape) { return take_shape(shape); });
}

bool StoredFile::take_shape(const Json& shape) {
  if (shape.contains("verdict")) return false;
  if (shape_fault_) return true;
  try {
    reading(name_, shape_key_at(shapes_.size()), [&] {
      shapes_.push_back(read_shape(shape));
      if (builds_ == Builds::kept) build_positions_.push_back(read_build_positions(shape));
    });
  } catch (const InputError&) {
    shape_fault_ = std::current_exception();
  }
  return true;
}

DocumentKind StoredFile::kind() const {
  const Json& left = member_or_empty(root_, "shapes");
  if (left.is_array() && !left.empty()) return DocumentKind::comparison;
  return root_.contains("environment") && root_.contains("shapes") ? DocumentKind::results
                                                                   : DocumentKind::other;
}

Results StoredFile::take_results(EmptyShard empty_shard) {
  check_kind(root_, name_);
  if (shape_fault_) std::rethrow_exception(shape_fault_);
  Results results;
  results.shapes = std::move(shapes_);
  read_head(name_, root_, results);
  const auto read_ranges = [&] {
    reading(name_, "ranges", [&] {
      for (const Json& region : member_or_empty(root_, "ranges"))
        results.ranges.push_back(read_region(region, results.default_shape));
    });
  };
  if (results.shapes.empty()) {
    read_ranges();
    if (results.shards && empty_shard == EmptyShard::taken) return results;
    throw InputError("{}: shapes: there are none; give {}", name_, results_kind);
  }

  // The shapes decide which axes there are; the head only lends their defaults.
  Bindings defaults = results.shapes[0].shape;
  for (auto& [axis, value] : defaults) {
    const Value* given = find_value(results.default_shape, axis);
    if (given != nullptr && given->index() == value.index()) value = *given;
  }
  results.default_shape = defaults;
  read_ranges();
  for (std::size_t i = 0; i < results.shapes.size(); ++i) {
    reading(name_, shape_key_at(i), [&] {
      Bindings& shape = results.shapes[i].shape;
      auto ordered = in_order_of(defaults, shape);
      if (!ordered) refuse_axes(defaults, shape);
      shape = std::move(*ordered);
      if (builds_ == Builds::kept && !member_or_empty(root_, "builds").empty())
        attach_builds(build_positions_[i], member_or_empty(root_, "builds"), results.shapes[i]);
    });
  }
  return results;
}

Results read_results(const fs::path& file, Builds builds, EmptyShard empty_shard) {
  return StoredFile(file, results_kind, builds).take_results(empty_shard);
}

ShapeResult read_shape_record(std::string_view record) {
  const Json root = Json::parse(record);
  ShapeResult shape = read_shape(root.at("result"));
  attach_builds(read_build_positions(root["result"]), root.at("builds"), shape);
  return shape;
}

}  // namespace ksweep
