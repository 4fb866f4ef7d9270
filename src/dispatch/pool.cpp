#include "dispatch/pool.hpp"

#include <algorithm>
#include <utility>

#include "dispatch/table.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

// A file from before its config gained an axis was measured at that axis's default.
void add_later_axes(std::vector<ResultsFile>& files) {
  Bindings most;
  for (const ResultsFile& file : files) {
    if (file.results.kernel != files[0].results.kernel) return;
    if (file.results.default_shape.size() > most.size()) most = file.results.default_shape;
  }
  for (auto& [name, results] : files) {
    if (results.default_shape.size() == most.size()) continue;
    results.default_shape = with_defaults(results.default_shape, most);
    for (ShapeResult& shape : results.shapes) shape.shape = with_defaults(shape.shape, most);
    for (Region& region : results.ranges) region.corner = with_defaults(region.corner, most);
  }
}

void check_alike(const ResultsFile& first, const ResultsFile& other, bool allow_mixed,
                 Strings& warnings) {
  const auto& [a, b] = std::tie(first.results, other.results);
  if (a.kernel != b.kernel || !in_order_of(a.default_shape, b.default_shape)) {
    throw InputError("{} holds {} ({}), but {} holds {} ({}); export one kernel at a time",
                     first.name, a.kernel, describe(a.default_shape), other.name, b.kernel,
                     describe(b.default_shape));
  }
  const std::array<std::array<std::string, 3>, 4> facts = {
      {{"cache mode", a.environment.cache, b.environment.cache},
       {"timer", a.environment.timer, b.environment.timer},
       {"sources", a.provenance.source_digest, b.provenance.source_digest},
       {"config", a.provenance.config_digest, b.provenance.config_digest}}};
  for (const auto& [fact, ours, theirs] : facts) {
    if (ours == theirs) continue;
    const std::string difference =
        fmt::format("{} and {} differ in their {} ({} and {})", first.name, other.name, fact,
                    shorten(ours, 12), shorten(theirs, 12));
    if (!allow_mixed) throw InputError("{}; measure them alike, or pass --allow-mixed", difference);
    warnings.push_back(difference);
  }
}

// Where two configs differ, a variant must meet the requirements of both.
void add_implementations(const std::vector<ImplementationSummary>& added,
                         std::vector<ImplementationSummary>& all) {
  for (const ImplementationSummary& one : added) {
    const auto known = std::find_if(all.begin(), all.end(),
                                    [&](const auto& other) { return other.name == one.name; });
    if (known == all.end()) {
      all.push_back(one);
      continue;
    }
    for (const std::string& text : one.require) {
      if (std::count(known->require.begin(), known->require.end(), text) == 0)
        known->require.push_back(text);
    }
    known->own_tolerance.insert(one.own_tolerance.begin(), one.own_tolerance.end());
  }
}

// Where files share a shape, the newest gives its times. A failure in an older one still counts
// against the variant.
std::size_t drop_repeats(std::vector<ShapeResult>& shapes) {
  std::stable_sort(shapes.begin(), shapes.end(), [](const ShapeResult& a, const ShapeResult& b) {
    return comes_before(a.shape, b.shape);
  });
  std::vector<ShapeResult> kept;
  for (ShapeResult& shape : shapes) {
    if (kept.empty() || kept.back().shape != shape.shape) {
      kept.push_back(std::move(shape));
      continue;
    }
    auto& variants = kept.back().variants;
    std::set<std::string> misbehaved;
    for (const VariantResult& older : shape.variants) {
      if (is_misbehaviour(older.outcome.status)) misbehaved.insert(key_of(older.name));
    }
    std::erase_if(variants,
                  [&](const auto& newer) { return misbehaved.contains(key_of(newer.name)); });
    for (const VariantResult& older : shape.variants) {
      if (!is_misbehaviour(older.outcome.status)) continue;
      variants.push_back(older);
      if (kept.back().winner && kept.back().winner->name == older.name) kept.back().winner.reset();
    }
  }
  const std::size_t dropped = shapes.size() - kept.size();
  shapes = std::move(kept);
  return dropped;
}

void warn_of_checks(const ResultsFile& file, Strings& warnings) {
  const Results& results = file.results;
  // A command's buffers are its own, so no run of it can be certified.
  if (results.verified && !results.certification && results.environment.target != "command") {
    warnings.push_back(file.name +
                       " holds no certified variants, so a pick has passed only one checked "
                       "launch; run its sweep again");
  }
  std::set<std::string> seen;
  for (const ShapeResult& shape : results.shapes) {
    for (const std::string& text : shape.warnings) {
      if (is_about_correctness(text) && seen.insert(text).second)
        warnings.push_back(file.name + ": " + text);
    }
  }
}

// From here on, only `certified == false` keeps a variant from being picked at a shape.
void mark_uncertified(std::vector<ShapeResult>& shapes) {
  for (ShapeResult& shape : shapes) {
    for (VariantResult& variant : shape.variants) {
      if (variant.time && !variant.certified) variant.certified = false;
    }
  }
}

}  // namespace

std::vector<Region> in_order_of(const Bindings& axes, std::vector<Region> regions) {
  for (Region& region : regions) {
    for (AxisRange& range : region.ranges)
      range.axis = position_of(region.corner[range.axis].name, axes);
    region.corner = in_order_of(axes, region.corner).value();
  }
  return regions;
}

std::vector<std::size_t> varying_axes(const Pool& pool) {
  const Bindings& first = pool.devices[0].shapes[0].shape;
  std::set<std::size_t> axes;
  for (const Results& device : pool.devices) {
    for (const ShapeResult& other : device.shapes) {
      for (std::size_t i = 0; i < first.size(); ++i) {
        if (other.shape[i] != first[i]) axes.insert(i);
      }
    }
  }
  return {axes.begin(), axes.end()};
}

Pool pool_results(std::vector<ResultsFile> files, bool allow_mixed) {
  Pool pool;
  std::sort(files.begin(), files.end(), [](const ResultsFile& a, const ResultsFile& b) {
    return std::tie(a.results.environment.device, b.results.provenance.date, b.name) <
           std::tie(b.results.environment.device, a.results.provenance.date, a.name);
  });
  add_later_axes(files);
  std::set<std::string> digests;
  for (const ResultsFile& file : files) {
    check_alike(files[0], file, allow_mixed, pool.warnings);
    if (!file.results.verified)
      pool.warnings.push_back(file.name + " was not verified, so a pick may be wrong");
    warn_of_checks(file, pool.warnings);
    if (!file.results.complete) pool.warnings.push_back(file.name + " is incomplete");
    if (file.results.shards && files.size() == 1)
      pool.warnings.push_back(file.name + " holds only some shards; `ksweep merge` joins them");
    digests.insert(file.results.provenance.source_digest);
  }
  digests.erase("");
  pool.source_digests.assign(digests.begin(), digests.end());

  const Bindings axes = files[0].results.default_shape;
  for (auto& [name, results] : files) {
    std::vector<ShapeResult> shapes = std::exchange(results.shapes, {});
    const std::vector<Region> regions = in_order_of(axes, std::exchange(results.ranges, {}));
    if (results.certification) mark_uncertified(shapes);
    if (pool.devices.empty() ||
        pool.devices.back().environment.device != results.environment.device) {
      pool.devices.push_back(results);
    }
    Results& device = pool.devices.back();
    device.default_shape = axes;
    for (const Region& region : regions) {
      if (std::count(device.ranges.begin(), device.ranges.end(), region) == 0)
        device.ranges.push_back(region);
    }
    device.verified = device.verified && results.verified;
    if (!results.certification) device.certification.reset();
    add_implementations(results.implementations, device.implementations);
    if (std::erase_if(shapes, [](const ShapeResult& shape) { return shape.skipped; }) > 0 &&
        shapes.empty()) {
      throw InputError("{}: every shape was skipped; leave this file out", name);
    }
    for (ShapeResult& shape : shapes) {
      shape.shape = in_order_of(axes, shape.shape).value();
      device.shapes.push_back(std::move(shape));
    }
  }
  for (Results& device : pool.devices) {
    if (const std::size_t repeats = drop_repeats(device.shapes); repeats > 0) {
      pool.warnings.push_back(fmt::format("{} measured again on {}: the later run counts",
                                          count_of(repeats, "shape"), device.environment.device));
    }
  }
  return pool;
}

}  // namespace ksweep
