#include "cli/device_flags.hpp"
#include "cli/output_paths.hpp"
#include "cli/progress_display.hpp"
#include "cli/search_flags.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "compare/branches.hpp"
#include "compare/comparison_json.hpp"
#include "compare/comparison_table.hpp"
#include "compare/own_tree.hpp"
#include "compare/snapshot.hpp"
#include "compare/stored.hpp"
#include "dispatch/export/formats.hpp"
#include "support/gzip.hpp"
#include "support/printable.hpp"
#include "targets/target_set.hpp"

namespace ksweep {
namespace {

struct CompareFlags {
  Strings files;  ///< Two results, or with `refs` the sweeps.
  Strings refs;
  std::string output;
  std::string pin;
  std::optional<double> fail_above;
  std::optional<double> drift;
  double margin = 0.005;
  bool allow_missing = false;
  bool markdown = false;
  DeviceFlags device;
  SearchFlags search;
};

// Two cards of the same model, or one card on two days, differ by 1 to 2%.
constexpr double usual_drift = 0.02;

Comparison compare_snapshots(const CompareFlags& flags, const Pin& pin, const Snapshot& a,
                             const Snapshot& b) {
  const TuneOptions options = flags.search.options(!flags.device.no_verify);
  std::vector<SweepPair> pairs;
  std::size_t common = 0;
  for (const std::string& file : flags.files) {
    pairs.push_back({a.read(file, flags.device.shapes), b.read(file, flags.device.shapes)});
    common += check_comparable(pairs.back(), pin, options);
    for (const Sweep& sweep : pairs.back()) refuse_if_input(flags.output, sweep);
  }
  if (!flags.output.empty()) prepare_output(flags.output);
  Comparison comparison{a.label(), b.label(),
                        pin.baseline ? "baselines, interleaved"
                        : pin.table  ? "a table's picks, interleaved"
                                     : "winners, interleaved",
                        flags.margin};
  for (const Snapshot* side : {&a, &b}) {
    for (const std::string& warning : side->warnings()) comparison.warn(warning);
  }
  if (!options.verify) comparison.warn("neither side was verified");
  for (const SweepPair& sweeps : pairs) {
    if (flags.device.cache.empty() && sweeps[0].cache != sweeps[1].cache) {
      comparison.note_difference("cache mode", name_of(sweeps[0].cache),
                                 fmt::format("{} (which both ran in)", name_of(sweeps[1].cache)));
    }
    std::optional<SearchPathsWithout> search_paths;
    if (!sweeps[1].kernel.runs_commands()) search_paths.emplace(a.repository());
    TimeLedger ledger;
    const TargetSet targets(sweeps[1].kernel, flags.device.options(sweeps[1], options.seed),
                            ledger);
    Target& target = targets.first();
    print_note(
        single_line(sweeps[1].kernel.name + ": A alone, then B alone, then both interleaved"));
    ProgressDisplay progress([&] { return target.build_counts(); },
                             options.searches() || pin.is_set());
    Journal none;
    const PairedTestRules rules{joint_alpha / static_cast<double>(common), flags.margin,
                                flags.fail_above};
    compare_sweeps(sweeps, target, pin, options, rules, {progress, none, ledger}, comparison);
    for (const std::string& warning : target.build_warnings()) comparison.warn(warning);
  }
  return comparison;
}

Comparison compare_refs(const CompareFlags& flags, const Pin& pin) {
  if (flags.drift)
    throw InputError(
        "--drift is for stored results; with --refs the sides are interleaved, so leave it out");
  const fs::path repository = repository_of(flags.files[0]);
  const Snapshot a(repository, flags.refs[0]);
  const Snapshot b(repository, flags.refs[1]);
  try {
    return compare_snapshots(flags, pin, a, b);
  } catch (const Error& error) {
    // An empty submodule is the likely cause.
    for (const Snapshot* side : {&a, &b}) {
      for (const std::string& warning : side->warnings()) print_note("warning: " + warning);
    }
    throw Error(error.code(), a.relabel(b.relabel(error.what())));
  }
}

Comparison compare_files(const CompareFlags& flags, const Pin& pin) {
  if (flags.files.size() != 2)
    throw InputError("give two results files, or --refs A B and then sweeps");
  const DeviceFlags& device = flags.device;
  if (!device.shapes.empty() || !device.cache.empty() || !device.timer.empty() ||
      flags.search.budget > 0) {
    throw InputError(
        "--shape, --cache, --timer and --budget go with --refs; stored results are taken as they "
        "are");
  }
  return compare_stored(flags.files[0], flags.files[1], pin, flags.margin,
                        flags.drift.value_or(usual_drift));
}

std::string comparison_text(const Comparison& comparison) {
  ComparisonTable table(comparison);
  for (std::string& line : table.above) line = single_line(line);
  return fmt::format("{}\n\n{}\n{}\n", join(table.above, "\n"),
                     format_table(table.rows, table.alignment), join(table.below, "\n"));
}

ExitCode compare(const CompareFlags& flags) {
  Pin pin{flags.pin == "baseline"};
  if (!flags.pin.empty() && !pin.baseline) pin.table = read_table(flags.pin);
  std::vector<fs::path> inputs(flags.files.begin(), flags.files.end());
  inputs.emplace_back(flags.pin);
  refuse_overwriting(flags.output, inputs);

  Comparison comparison = flags.refs.empty() ? compare_files(flags, pin) : compare_refs(flags, pin);
  if (flags.fail_above) comparison.set_gate(*flags.fail_above, flags.allow_missing);
  print_output(flags.markdown ? comparison_markdown(comparison) : comparison_text(comparison));
  for (const std::string& warning : comparison.warnings) print_note("warning: " + warning);
  if (!flags.output.empty()) {
    prepare_output(flags.output);
    write_maybe_gzipped(flags.output, comparison_json(comparison));
  }
  return comparison.gate_failures() > 0 ? ExitCode::gate_failed : ExitCode::done;
}

Flags compare_flags(CompareFlags& given) {
  Flag refs = list_flag("--refs", given.refs, "REF",
                        "Two git refs to build and time side by side; . is the working tree");
  refs.values = 2;
  refs.is_repeatable = false;
  const Flags own = {
      required(list_flag("files", given.files, "FILE", "A.json B.json; with --refs, sweeps")),
      refs,
      text_flag("-o,--output", given.output, "FILE", "Also write the comparison as JSON"),
      text_flag("--pin", given.pin, "baseline|TABLE", "Compare these variants, not the winners"),
      share_flag("--fail-above", given.fail_above,
                 "Exit 1 on a regression past this, or a broken or lost shape"),
      switch_flag("--allow-missing", given.allow_missing, "A shape that B has lost does not fail"),
      share_flag("--margin", given.margin, "Differences inside this are the same (default: 0.5%)"),
      share_flag("--drift", given.drift,
                 "Stored results: what two runs may differ by for no reason (default: 2%)"),
      switch_flag("--markdown", given.markdown, "Print a table for a pull request"),
  };
  return joined({own, given.device.flags(), {given.device.sanitize_flag()}, given.search.flags()});
}

}  // namespace

Subcommand compare_subcommand() {
  const auto given = std::make_shared<CompareFlags>();
  return make_subcommand("compare", "Compare two git refs, or two stored results", given,
                         compare_flags(*given), compare);
}

}  // namespace ksweep
