#include "compare/stored.hpp"

#include <algorithm>

#include "results/import/gbench.hpp"
#include "results/read_results.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

std::vector<Results> read_kernels(const fs::path& file, const Pin& pin) {
  std::vector<Results> kernels;
  StoredFile stored(file, "a file that ksweep or Google Benchmark wrote");
  if (stored.kind() != DocumentKind::gbench) {
    kernels.push_back(stored.take_results());
  } else if (pin.is_set()) {
    throw InputError("{}: Google Benchmark's output names no variants; leave --pin out",
                     file.string());
  } else {
    kernels = read_gbench(stored);
  }
  return kernels;
}

std::vector<Bindings> shapes_in(const Results& results) {
  std::vector<Bindings> shapes;
  for (const ShapeResult& shape : results.shapes) shapes.push_back(shape.shape);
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
  const std::array<std::array<std::string, 3>, 4> facts = {
      {{"device", ours.device, theirs.device},
       {"timer", ours.timer, theirs.timer},
       {"cache mode", ours.cache, theirs.cache},
       {"driver", ours.driver, theirs.driver}}};
  for (const auto& [fact, in_a, in_b] : facts) {
    if (in_a == in_b || (fact == "driver" && (in_a.empty() || in_b.empty()))) continue;
    comparison.warn(fmt::format("the {} differs: {} in A, {} in B", fact,
                                in_a.empty() ? "unknown" : in_a, in_b.empty() ? "unknown" : in_b));
  }
  if (!a.verified || !b.verified) comparison.warn("not every side was verified");
  if (!theirs.device.empty()) comparison.environment = theirs;
}

struct PairedShape {
  ComparedShape compared;
  SideResult a;
  SideResult b;
  bool is_one_run;
};

void add_pairs(const Results& a, const Results& b, const Pin& pin,
               std::vector<PairedShape>& paired) {
  for (const auto& [in_a, in_b] : pair_shapes(shapes_in(a), shapes_in(b))) {
    const SideResult ours = side_result(a, in_a, pin);
    const SideResult theirs = side_result(b, in_b, pin);
    const bool is_one_run = !a.provenance.date.empty() && a.provenance.date == b.provenance.date &&
                            ours.time == theirs.time;
    if (auto compared = compare_sides(in_a ? a.kernel : b.kernel, ours, theirs))
      paired.push_back({*compared, ours, theirs, is_one_run});
  }
}

}  // namespace

Comparison compare_stored(const fs::path& a, const fs::path& b, const Pin& pin, double margin,
                          double drift) {
  const bool names_differ = a.filename() != b.filename();
  const auto label = [&](const fs::path& file) {
    return (names_differ ? "" : file.parent_path().filename()) / file.filename();
  };
  Comparison comparison{label(a), label(b),
                        fmt::format("stored runs, allowing {:g}% for drift", 100 * drift), margin};
  const std::vector<Results> ours = read_kernels(a, pin);
  const std::vector<Results> theirs = read_kernels(b, pin);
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
    add_pairs(results, other, pin, paired);
  }
  for (const Results& results : theirs) {
    if (&namesake(results, ours) == &absent) add_pairs(absent, results, pin, paired);
  }
  const auto common = std::count_if(paired.begin(), paired.end(), [](const PairedShape& one) {
    return one.a.shape != nullptr && one.b.shape != nullptr;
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
  for (auto& [compared, first, second, is_one_run] : paired) {
    if (first.time && second.time) {
      const double alpha = joint_alpha / static_cast<double>(common);
      compared.set_ratio(ratio_of_runs(*first.time, *second.time, alpha, is_one_run ? 0 : drift),
                         margin);
      if (std::min(first.time->samples, second.time->samples) < 2) {
        comparison.warn(
            "some times have no spread, so 0.5% is assumed; Google Benchmark gives one with "
            "--benchmark_repetitions");
      }
    }
    comparison.shapes.push_back(std::move(compared));
  }
  return comparison;
}

}  // namespace ksweep
