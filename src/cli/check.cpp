#include <algorithm>

#include "check/check_sweep.hpp"
#include "cli/bundled_sweeps.hpp"
#include "cli/device_flags.hpp"
#include "cli/output_paths.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "config/only.hpp"
#include "device/architectures.hpp"
#include "model/plan_buffers.hpp"
#include "results/presentation.hpp"
#include "support/gzip.hpp"
#include "support/printable.hpp"
#include "support/process.hpp"
#include "targets/registry.hpp"

namespace ksweep {
namespace {

struct CheckFlags {
  Strings sweeps;
  std::string output;
  Strings architectures;
  Strings shapes;
  std::string only;
  std::int64_t max_spill = -1;  ///< Negative for no gate.
  std::size_t sample = 0;
  std::int64_t seed = 0;
  unsigned jobs = 0;
};

constexpr std::size_t most_rows_shown = 20;

Strings architectures_of(const CheckFlags& flags) {
  Strings names;
  for (const std::string& item : split(join(flags.architectures, ","), ',')) {
    const std::string name(trim(item));
    if (flags.architectures.empty()) return {"sm_80", "sm_90a"};
    architecture_named(name);
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

std::string more_in_the_file(std::size_t count, std::string_view noun) {
  if (count <= most_rows_shown) return "";
  return fmt::format("and {} more; -o lists every {}\n", count - most_rows_shown, noun);
}

std::string counts_table(const CheckedSweep& check, const Axes& axes) {
  std::vector<Strings> rows = {{"shape", "variants", "excluded"}};
  for (const auto& [shape, variants, excluded] : check.shapes) {
    if (rows.size() > most_rows_shown) break;
    rows.push_back(
        {axes.label(shape), std::to_string(variants), std::to_string(check.examined - variants)});
  }
  return format_table(rows, "lrr") + more_in_the_file(check.shapes.size(), "shape");
}

std::string resources_table(const CheckedSweep& check) {
  struct Span {
    std::int64_t least = INT64_MAX;
    std::int64_t most = 0;
  };
  std::map<std::string, std::pair<std::size_t, std::array<Span, 4>>> by_implementation;
  for (const auto& [variant, build, dynamic_shared_bytes] : check.builds) {
    auto& [count, spans] = by_implementation[variant.implementation];
    ++count;
    if (!build.resources) continue;
    const Resources& used = *build.resources;
    const std::array figures = {used.registers, used.spill_bytes(), used.stack_bytes,
                                used.static_shared_bytes + dynamic_shared_bytes};
    for (std::size_t i = 0; i < spans.size(); ++i)
      spans.at(i) = {std::min(spans.at(i).least, figures.at(i)),
                     std::max(spans.at(i).most, figures.at(i))};
  }
  std::vector<Strings> rows = {
      {"implementation", "builds", "registers", "spill bytes", "stack bytes", "shared bytes"}};
  for (const auto& [name, found] : by_implementation) {
    Strings& row = rows.emplace_back(Strings{name, std::to_string(found.first)});
    for (const auto& [least, most] : found.second) {
      row.push_back(least > most    ? "-"
                    : least == most ? std::to_string(most)
                                    : fmt::format("{} to {}", least, most));
    }
  }
  return rows.size() == 1 ? "" : "\n" + format_table(rows, "lrrrrr");
}

std::string problem_lines(const CheckedSweep& check, const Axes& axes) {
  constexpr std::size_t most_lines = 8;
  std::string text;
  for (const std::string& kind : names_of<Problem::Kind>()) {
    std::size_t count = 0;
    std::string_view last_detail;
    Strings fixes;
    for (const Problem& problem : check.problems) {
      if (name_of(problem.kind) != kind || ++count > most_rows_shown) continue;
      if (!contains(fixes, fix_for(problem))) fixes.push_back(fix_for(problem));
      text += fmt::format("{}{}: {}\n", count == 1 ? "\n" : "", kind,
                          single_line((problem.variant ? problem.variant->text() + " at " : "") +
                                      axes.label(problem.shape)));
      if (std::exchange(last_detail, problem.detail) == problem.detail) continue;
      Strings lines = split(problem.detail, '\n');
      lines.resize(std::min(lines.size(), most_lines));
      for (const std::string& line : lines) text += "    " + shorten(line, 240) + "\n";
    }
    if (count == 0) continue;
    text += more_in_the_file(count, "problem");
    for (const std::string& fix : fixes) text += fmt::format("  fix: {}\n", fix);
  }
  return text;
}

std::string check_text(const CheckedSweep& check) {
  std::vector<ShapeResult> shapes;
  for (const ShapeCount& count : check.shapes) shapes.push_back({count.shape});
  const Axes axes(shapes);
  const std::string drawn = check.examined == check.combinations
                                ? ""
                                : fmt::format(", of which {} were drawn", check.examined);
  return single_line(fmt::format("{} for {} ({}): {}{}", check.sweep, check.architecture,
                                 check.device, count_of(check.combinations, "combination"),
                                 drawn)) +
         "\n\n" + counts_table(check, axes) + resources_table(check) + problem_lines(check, axes) +
         "\n";
}

ExitCode check(const CheckFlags& flags) {
  const Strings architectures = architectures_of(flags);
  CheckOptions options{.sample = flags.sample,
                       .seed = static_cast<std::uint64_t>(flags.seed),
                       .jobs = flags.jobs > 0 ? flags.jobs : usable_cores()};
  if (flags.max_spill >= 0) options.max_spill_bytes = flags.max_spill;
  std::vector<Sweep> sweeps;
  for (const std::string& file : flags.sweeps) {
    Sweep& sweep = sweeps.emplace_back(read_sweep(find_sweep(file), target_types(), flags.shapes));
    if (!flags.only.empty()) keep_only(flags.only, sweep);
    check_size(sweep, options);
    refuse_if_input(flags.output, sweep);
    for (const std::string& warning : sweep.warnings) print_note("warning: " + warning);
    if (!sweep.kernel.reference && !has_expected(sweep.kernel) && !sweep.kernel.runs_commands())
      print_note(
          fmt::format("warning: {}: there is no \"reference\", so `run` needs --no-verify", file));
  }
  if (!flags.output.empty()) prepare_output(flags.output);

  CompileCache cache(CompileCache::default_folder(), CompileCache::default_cap_bytes());
  std::vector<CheckedSweep> checks;
  std::size_t problems = 0;
  Strings warned;
  for (const Sweep& sweep : sweeps) {
    for (const std::string& architecture :
         sweep.kernel.runs_gpu_kernels() ? architectures : Strings{sweep.kernel.target->name}) {
      print_output(
          check_text(checks.emplace_back(check_sweep(sweep, architecture, options, cache))));
      problems += checks.back().problems.size();
      for (const std::string& warning : checks.back().warnings) {
        if (!contains(warned, warning)) print_note("warning: " + warned.emplace_back(warning));
      }
    }
  }
  if (!flags.output.empty()) write_maybe_gzipped(flags.output, check_json(checks));
  print_output(problems == 0 ? "Passed.\n"
                             : fmt::format("FAILED: {}.\n", count_of(problems, "problem")));
  return problems == 0 ? ExitCode::done : ExitCode::gate_failed;
}

}  // namespace

Subcommand check_subcommand() {
  const auto given = std::make_shared<CheckFlags>();
  return make_subcommand(
      "check", "Validate and compile sweeps, with no GPU", given,
      {
          required(list_flag("sweeps", given->sweeps, "SWEEP", "Sweep files")),
          list_flag("--arch", given->architectures, "sm_80,...", "Default: sm_80,sm_90a"),
          number_flag("--max-spill", given->max_spill, 0, INT64_MAX, "BYTES",
                      "Exit 1 when a variant spills more, stores and loads together"),
          number_flag("--sample", given->sample, 1, 1'000'000, "N",
                      "Compile only N variants of each implementation"),
          number_flag("--seed", given->seed, 0, INT64_MAX, "N", "Seed of the sample (default: 0)"),
          text_flag("-o,--output", given->output, "FILE", "Also write every finding as JSON"),
          shapes_flag(given->shapes),
          only_flag(given->only),
          jobs_flag(given->jobs),
      },
      check);
}

}  // namespace ksweep
