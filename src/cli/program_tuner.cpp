#include "cli/program_tuner.hpp"

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "cli/progress_display.hpp"
#include "cli/terminal.hpp"
#include "dispatch/export/formats.hpp"
#include "model/scopes.hpp"
#include "python/python_process.hpp"
#include "results/read_results.hpp"
#include "results/verdicts.hpp"
#include "results/write_results.hpp"
#include "space/space.hpp"
#include "support/printable.hpp"
#include "targets/registry.hpp"
#include "targets/target_set.hpp"
#include "tune/run_sweep.hpp"
#include "tune/summary.hpp"

namespace ksweep {
namespace {

struct SavedKernel {
  std::string function;
  fs::path stem;           // Of its files.
  bool was_swept = false;  // If not, results under its stem are of calls that were deleted since.
  Sweep sweep{};
  Target* target = nullptr;
  Journal::Contents kept{};
  std::optional<Results> results{};
  std::string problem{};
};

std::deque<SavedKernel> saved_kernels(const fs::path& folder, bool widen) {
  const Json answer =
      PythonProcess().ask({{"ask", "sweeps"}, {"folder", folder}, {"widen", widen}});
  std::deque<SavedKernel> kernels;
  for (const Json& one : answer["kernels"]) {
    SavedKernel& kernel = kernels.emplace_back(
        SavedKernel{one["name"], folder / one["stem"].get<std::string>(), one["was_swept"]});
    try {
      kernel.sweep = read_sweep(one["sweep"].get<std::string>(), target_types());
    } catch (const InputError& error) {
      kernel.problem = error.what();
    }
  }
  return kernels;
}

fs::path file_of(const SavedKernel& kernel, const char* suffix) {
  return kernel.stem.string() + suffix;
}

// Each new call changes the generated config and programs, but not what the other calls launch.
Journal::Identity conditions_of(const Sweep& sweep, const Results& results) {
  Journal::Identity identity = identity_of(sweep, results);
  identity.erase("config");
  identity.erase("sources");
  return identity;
}

std::optional<Results> comparable_results(const SavedKernel& kernel) {
  if (!kernel.was_swept || !fs::exists(file_of(kernel, ".json"))) return std::nullopt;
  Results earlier = read_results(file_of(kernel, ".json"));
  const Results now = describe_run(kernel.sweep, *kernel.target, {});
  if (conditions_of(kernel.sweep, earlier) != conditions_of(kernel.sweep, now)) return std::nullopt;
  return earlier;
}

// Null unless it has every candidate, and no variant that has left the space.
const ShapeResult* finished_shape(const Results& results, const Shape& shape, const Space& space,
                                  const std::vector<Candidate>& candidates) {
  const auto found = std::find_if(results.shapes.begin(), results.shapes.end(),
                                  [&](const ShapeResult& one) { return one.shape == shape; });
  const auto is_tried = [&](const Candidate& one) { return found->find(name_of(one)) != nullptr; };
  const auto is_listed = [&](const VariantResult& one) { return space.find(one.name).has_value(); };
  const bool is_finished = found != results.shapes.end() && found->winner &&
                           std::all_of(candidates.begin(), candidates.end(), is_tried) &&
                           std::all_of(found->variants.begin(), found->variants.end(), is_listed);
  return is_finished ? &*found : nullptr;
}

// Keeps the shapes that an earlier run finished. The others are announced now, so that later
// kernels compile while earlier ones are timed.
void plan(SavedKernel& kernel) {
  const Sweep& sweep = kernel.sweep;
  const Space space(sweep.kernel);
  const Results earlier = comparable_results(kernel).value_or(Results());
  kernel.kept.tick_us = earlier.environment.tick_us;
  for (std::size_t i = 0; i < sweep.shapes.size(); ++i) {
    Constraints constraints(space, shape_scope(sweep.shapes[i], kernel.target->facts()));
    std::vector<Candidate> candidates;
    for (const VariantId id : constraints.enumerate()) candidates.push_back(space.candidate(id));
    if (const ShapeResult* finished = finished_shape(earlier, sweep.shapes[i], space, candidates)) {
      kernel.kept.shapes[i] = *finished;
    } else {
      kernel.target->expect(sweep.kernel, sweep.shapes[i], candidates);
    }
  }
}

void sweep_and_export(SavedKernel& kernel, TimeLedger& ledger) {
  Target& target = *kernel.target;
  if (const std::size_t left = kernel.sweep.shapes.size() - kernel.kept.shapes.size(); left > 0) {
    print_note(single_line(fmt::format("{}: {} at {}", kernel.sweep.kernel.name,
                                       count_of(Space(kernel.sweep.kernel).size(), "config"),
                                       count_of(left, "new shape"))));
  }
  // Also where no shape is new, since other weights can put other configs up for certification.
  ProgressDisplay progress([&] { return target.build_counts(); }, false);
  Journal kept(std::move(kernel.kept));
  kernel.results = run_sweep(kernel.sweep, target, {}, {progress, kept, ledger});
  write_atomically(file_of(kernel, ".json"), results_text(*kernel.results));
  const Table table =
      fit_table(pool_results({{file_of(kernel, ".json"), *kernel.results}}, false), {}).table;
  write_atomically(file_of(kernel, "_table.json"), table_json(table));
  write_atomically(file_of(kernel, "_table.py"), python_module(table));
}

double traced_us(const SavedKernel& kernel, const Trace& trace) {
  double total_us = 0;
  for (const TracedKernel& traced : trace.kernels) {
    if (traced.name == kernel.function) total_us += traced.total_us;
  }
  return total_us;
}

std::string share_of(const SavedKernel& kernel, const Trace& trace) {
  const double total_us = traced_us(kernel, trace);
  return total_us > 0 ? fmt::format("{:.1f}%", 100 * total_us / trace.all_kernels_us) : "-";
}

void warn_of_failures(const Results& results) {
  std::map<Status, std::set<std::string>> failed;
  for (const ShapeResult& shape : results.shapes) {
    for (const VariantResult& variant : shape.variants) {
      if (is_misbehaviour(variant.outcome.status) || variant.outcome.status == Status::launch_error)
        failed[variant.outcome.status].insert(to_token(variant.name.parameters[0].value));
    }
  }
  for (const auto& [status, configs] : failed) {
    print_note(single_line(
        fmt::format("warning: {}: {} {}: {}", results.kernel, count_of(configs.size(), "config"),
                    status == Status::wrong ? "disagreed with the reference; check which is right"
                                            : "ended with status " + name_of(status),
                    some_of({configs.begin(), configs.end()}, 3))));
  }
}

ExitCode print_summary(const std::deque<SavedKernel>& kernels, const Trace& trace) {
  std::vector<Strings> rows = {{"kernel", "GPU time", "gain over the reference"}};
  std::multimap<double, const SavedKernel*> most_time_first;
  for (const SavedKernel& kernel : kernels)
    most_time_first.emplace(-traced_us(kernel, trace), &kernel);
  for (const auto& entry : most_time_first) {
    const SavedKernel& kernel = *entry.second;
    const bool is_tuned = kernel.problem.empty();
    rows.push_back({single_line(kernel.stem.filename().string()), share_of(kernel, trace),
                    is_tuned ? winners_gain(*kernel.results).value_or("-") : "not tuned"});
  }
  print_output("\n" + format_table(rows, "lrl") +
               "\nThe reference is each kernel's first working config.\n");
  ExitCode code = ExitCode::done;
  for (const SavedKernel& kernel : kernels) {
    if (kernel.results) warn_of_failures(*kernel.results);
    if (kernel.problem.empty()) continue;
    print_note(fmt::format("warning: {} is not tuned: {}", kernel.function, kernel.problem));
    code = ExitCode::gate_failed;
  }
  return code;
}

}  // namespace

ExitCode tune_saved_calls(const fs::path& folder, bool widen, const DeviceFlags& flags,
                          const Trace& trace) {
  std::deque<SavedKernel> kernels = saved_kernels(folder, widen);
  if (kernels.empty()) return ExitCode::gate_failed;
  TimeLedger ledger;
  // The kernels share a worker and the compiling processes.
  std::map<const TargetType*, TargetSet> targets;
  const auto for_each_kernel = [&](const std::function<void(SavedKernel&)>& step) {
    for (SavedKernel& kernel : kernels) {
      try {
        if (kernel.problem.empty()) step(kernel);
      } catch (const InputError& error) {
        kernel.problem = error.what();
      }
    }
  };
  for_each_kernel([&](SavedKernel& kernel) {
    const Kernel& own = kernel.sweep.kernel;
    if (std::none_of(own.buffers.begin(), own.buffers.end(),
                     [](const Buffer& buffer) { return is_checked_output(buffer.role); }))
      throw InputError("its calls changed no tensor, so no config can be verified");
    kernel.target = &targets.try_emplace(own.target, own, flags.options(kernel.sweep, 0), ledger)
                         .first->second.first();
    plan(kernel);
  });
  for_each_kernel([&](SavedKernel& kernel) { sweep_and_export(kernel, ledger); });
  return print_summary(kernels, trace);
}

}  // namespace ksweep
