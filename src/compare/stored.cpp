#include "compare/stored.hpp"

#include <algorithm>

#include "compare/other_tools.hpp"
#include "results/kernel_names.hpp"
#include "results/read_results.hpp"
#include "support/error.hpp"
#include "support/pipes.hpp"

namespace ksweep {
namespace {

constexpr std::string_view comparable_files =
    "ksweep's results or traces, or the JSON of Google Benchmark, nvbench, pytest-benchmark or "
    "llama-bench";

// Only one of the two is filled.
struct StoredSide {
  std::optional<Results> own;
  BenchmarkFile imported;
  bool is_trace = false;

  std::vector<Results> take_kernels() {
    std::vector<Results> kernels = results_of(imported);
    if (own) kernels.push_back(std::move(*own));
    return kernels;
  }
};

StoredSide read_stored_side(const fs::path& file, const Pin& pin) {
  StoredFile stored(file, comparable_files);
  const Json& root = stored.root();
  if (const BenchmarkFormat* format = benchmark_format(root)) {
    if (pin.is_set()) {
      throw InputError("{}: {}'s output names no variants; leave --pin out", stored.name(),
                       format->tool);
    }
    return {std::nullopt, format->read(stored.name(), root), format == &trace_benchmark_format};
  }
  // Tables, configs and recordings get a more exact message from `take_results`.
  if (stored.kind() == DocumentKind::other && !root.contains("tune_params_keys") &&
      !(root.contains("format") && root["format"].is_number())) {
    throw InputError("{}: this is a format that ksweep does not read; give {}", stored.name(),
                     comparable_files);
  }
  return {stored.take_results(), {}};
}

// Both at once, so that a short name means the same kernel on either side.
void shorten_kernel_names(BenchmarkFile& a, BenchmarkFile& b) {
  std::set<std::string> all;
  for (const BenchmarkFile* side : {&a, &b}) {
    for (const Benchmark& benchmark : side->benchmarks) all.insert(benchmark.kernel);
  }
  const Strings short_names = distinct_short_names({all.begin(), all.end()});
  for (BenchmarkFile* side : {&a, &b}) {
    for (Benchmark& benchmark : side->benchmarks)
      benchmark.kernel = short_names[std::distance(all.begin(), all.find(benchmark.kernel))];
  }
}

SideShapes shapes_in(const Results& results) {
  SideShapes shapes = {{}, results.default_shape};
  for (const ShapeResult& shape : results.shapes) shapes.all.push_back(shape.shape);
  return shapes;
}

std::string contents_of(const std::vector<Results>& kernels) {
  Strings shapes;
  for (const Results& results : kernels) {
    for (const ShapeResult& shape : results.shapes)
      shapes.push_back(results.kernel + " " + describe(shape.shape));
  }
  return shapes.empty() ? "nothing" : some_of(shapes, 2);
}

void warn_of_differences(const Results& a, const Results& b, Comparison& comparison) {
  const auto& [ours, theirs] = std::tie(a.environment, b.environment);
  comparison.note_difference("device", ours.device, theirs.device);
  comparison.note_difference("timer", ours.timer, theirs.timer);
  comparison.note_difference("cache mode", ours.cache, theirs.cache);
  if (!ours.driver.empty() && !theirs.driver.empty())
    comparison.note_difference("driver", ours.driver, theirs.driver);
  if (!a.verified || !b.verified) comparison.warn("not every side was verified");
  if (!theirs.device.empty()) comparison.environment = theirs;
}

struct PairedShape {
  ComparedShape compared;
  SideResult a;
  SideResult b;
  bool is_one_run;
};

void add_pairs(const Results& a, const Results& b, const Pin& pin, std::vector<PairedShape>& paired,
               Comparison& comparison) {
  for (const auto& [in_a, in_b] : pair_shapes(shapes_in(a), shapes_in(b))) {
    const SideResult ours = side_result(a, in_a, pin);
    const SideResult theirs = side_result(b, in_b, pin);
    const bool is_one_run = !a.provenance.date.empty() && a.provenance.date == b.provenance.date &&
                            ours.time == theirs.time;
    if (auto compared = compare_sides(in_a ? a.kernel : b.kernel, ours, theirs)) {
      paired.push_back({*compared, ours, theirs, is_one_run});
    } else {
      comparison.warn(no_pick_warning((in_a ? a.shapes[*in_a] : b.shapes[*in_b]).shape));
    }
  }
}

}  // namespace

Comparison compare_stored(const fs::path& a, const fs::path& b, const Pin& pin, double margin,
                          double drift) {
  const bool names_differ = a.filename() != b.filename();
  const auto label = [&](const fs::path& file) {
    if (is_descriptor_path(file)) return file;
    return (names_differ ? "" : file.parent_path().filename()) / file.filename();
  };
  Comparison comparison{label(a), label(b),
                        fmt::format("stored runs, allowing {:g}% for drift", 100 * drift), margin};
  StoredSide a_side = read_stored_side(a, pin);
  StoredSide b_side = read_stored_side(b, pin);
  if (a_side.is_trace && b_side.is_trace) shorten_kernel_names(a_side.imported, b_side.imported);
  settle_settings(a_side.imported, b_side.imported, comparison);
  const std::vector<Results> ours = a_side.take_kernels();
  const std::vector<Results> theirs = b_side.take_kernels();
  const Results absent;
  const auto namesake = [&](const Results& results,
                            const std::vector<Results>& among) -> const Results& {
    const auto found = std::find_if(among.begin(), among.end(), [&](const Results& one) {
      return one.kernel == results.kernel;
    });
    return found == among.end() ? absent : *found;
  };
  std::vector<PairedShape> paired;
  for (const Results& results : ours) {
    const Results& other = namesake(results, theirs);
    if (&other != &absent) warn_of_differences(results, other, comparison);
    comparison.add_warnings_of(results);
    add_pairs(results, other, pin, paired, comparison);
  }
  for (const Results& results : theirs) {
    comparison.add_warnings_of(results);
    if (&namesake(results, ours) == &absent) add_pairs(absent, results, pin, paired, comparison);
  }
  const auto common = std::count_if(paired.begin(), paired.end(), [](const PairedShape& one) {
    return one.a.was_run() && one.b.was_run();
  });
  if (common == 0) {
    throw InputError(
        "{} and {} have no shape in common: one has {}, and the other {}; run the same sweep for "
        "both",
        a.string(), b.string(), contents_of(ours), contents_of(theirs));
  }
  if (pin.baseline && std::none_of(paired.begin(), paired.end(),
                                   [](const PairedShape& one) { return one.a.time; })) {
    throw InputError("{} has no baseline; add \"baseline\" to the config, or leave --pin out",
                     a.string());
  }
  const double alpha = joint_alpha / static_cast<double>(common);
  // A ratio that would fail on one sample a side fails on any number, however they scatter.
  const Estimate single = {1, 1, 1, 1};
  comparison.benefit_of_doubt = ratio_of_runs(single, single, alpha, drift).high - 1;
  for (auto& [compared, first, second, is_one_run] : paired) {
    if (compared.needs_ratio()) {
      compared.set_ratio(ratio_of_runs(*first.time, *second.time, alpha, is_one_run ? 0 : drift),
                         margin);
      if (std::min(first.time->samples, second.time->samples) < 2) {
        comparison.warn(
            "some times have no spread, so 0.5% is assumed; repeat them, as Google Benchmark does "
            "with --benchmark_repetitions");
      }
    }
    comparison.shapes.push_back(std::move(compared));
  }
  return comparison;
}

}  // namespace ksweep
