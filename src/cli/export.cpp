#include <algorithm>
#include <array>

#include "cli/output_paths.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "dispatch/coverage.hpp"
#include "dispatch/explain.hpp"
#include "dispatch/export/moe_configs.hpp"
#include "dispatch/fit/conditions.hpp"
#include "dispatch/fit/kept_picks.hpp"
#include "results/read_results.hpp"
#include "support/enum_names.hpp"
#include "support/gzip.hpp"

namespace ksweep {

enum class ExportFormat { table, cpp, python, vllm, sglang, wisdom, gbench, t4, csv };

template <>
struct EnumNames<ExportFormat> {
  static constexpr std::array names = {"table",  "cpp",    "python", "vllm", "sglang",
                                       "wisdom", "gbench", "t4",     "csv"};
};

namespace {

struct ExportFlags {
  Strings results;
  std::string format;
  std::string output;
  std::optional<double> max_regret;
  std::size_t max_variants = 0;
  std::string keep;
  std::string space;
  Strings keys;
  bool strict = false;
  bool allow_mixed = false;
};

ExportFormat format_of(const ExportFlags& flags) {
  const std::map<fs::path, ExportFormat> by_extension = {
      {".h", ExportFormat::cpp},   {".hpp", ExportFormat::cpp},
      {".cuh", ExportFormat::cpp}, {".py", ExportFormat::python},
      {".csv", ExportFormat::csv}, {".wisdom", ExportFormat::wisdom}};
  const auto implied = by_extension.find(without_gz(flags.output).extension());
  return enum_named<ExportFormat>(flags.format)
      .value_or(implied == by_extension.end() ? ExportFormat::table : implied->second);
}

Table read_kept_table(const std::string& file, Pool& pool) {
  Table table = read_table(file);
  if (!table.is_of(pool.devices[0].kernel, pool.devices[0].default_shape)) {
    throw InputError(
        "--keep {}: it is a table of {} ({}), and the results are of {} ({}); leave --keep out",
        file, table.kernel, describe(table.axes), pool.devices[0].kernel,
        describe(pool.devices[0].default_shape));
  }
  table.add_axes(pool.devices[0].default_shape);
  for (Results& device : pool.devices) {
    device.default_shape = *in_order_of(table.axes, device.default_shape);
    device.ranges = in_order_of(table.axes, std::move(device.ranges));
    for (ShapeResult& shape : device.shapes) shape.shape = *in_order_of(table.axes, shape.shape);
    if (table.find(device.environment.device) == nullptr) {
      pool.warnings.push_back(
          fmt::format("{} has nothing to keep for {}", file, device.environment.device));
    }
  }
  admit_kept_picks(table, pool);
  return table;
}

std::vector<NamedText> render(const ExportFlags& flags, const Pool& pool, const Table& table) {
  const std::string stem = file_stem(table.kernel);
  switch (format_of(flags)) {
    case ExportFormat::cpp:
      return {{stem + "_table.hpp",
               cpp_header(table, flags.space.empty() ? table.kernel : flags.space)}};
    case ExportFormat::python:
      return {{stem + "_table.py", python_module(table)}};
    case ExportFormat::wisdom:
      return {wisdom_file(pool, table)};
    case ExportFormat::gbench:
      return {{stem + "_gbench.json", gbench_json(pool)}};
    case ExportFormat::t4:
      return {{stem + "_t4.json", t4_json(pool)}};
    case ExportFormat::csv:
      return {{stem + ".csv", csv_text(pool, table)}};
    default:
      return {{stem + "_table.json", table_json(table)}};
  }
}

// Formats that fix their files' names go to a folder, unless -o is clearly a file's name.
void write_files(const std::vector<NamedText>& files, const ExportFlags& flags,
                 bool names_are_fixed) {
  const fs::path output = flags.output;
  std::error_code unreadable;
  const bool is_folder = flags.output.ends_with('/') || fs::is_directory(output, unreadable) ||
                         (names_are_fixed && !is_stream(output) && !files.empty() &&
                          output.extension() != fs::path(files[0].name).extension());
  if (!is_folder && files.size() > 1) {
    throw InputError("these results make {}; name a folder with -o",
                     count_of(files.size(), "file"));
  }
  for (const auto& [name, text] : files) {
    if (output.empty()) {
      print_data(text);
      if (names_are_fixed) print_note("its name must be: " + name);
      continue;
    }
    const fs::path path = is_folder ? output / name : output;
    refuse_overwriting(path, {flags.results.begin(), flags.results.end()});
    ensure_writable(path);
    write_maybe_gzipped(path, text);
    print_note("wrote " + path.string());
  }
}

bool serves_every_shape(const Table& table) {
  return std::all_of(table.devices.begin(), table.devices.end(), [](const DeviceTable& device) {
    return std::all_of(device.shapes.begin(), device.shapes.end(),
                       [](const MeasuredShape& shape) { return shape.pick; });
  });
}

// A table can only be written as code. All else needs the measurements.
ExitCode convert_table(const Table& table, const ExportFlags& flags) {
  const ExportFormat format = format_of(flags);
  const bool refits = flags.max_regret || flags.max_variants > 0 || !flags.keep.empty() ||
                      flags.strict || flags.results.size() > 1;
  if (refits || (format != ExportFormat::cpp && format != ExportFormat::python)) {
    throw InputError(
        "{}: this is a dispatch table, which can only be written as it is, as cpp or python; "
        "give the results",
        flags.results[0]);
  }
  write_files(render(flags, {}, table), flags, false);
  return ExitCode::done;
}

ExitCode export_table(const ExportFlags& flags) {
  const ExportFormat format = format_of(flags);
  const bool is_moe = format == ExportFormat::vllm || format == ExportFormat::sglang;
  if (!flags.keys.empty() && !is_moe)
    throw InputError("--key is for the formats vllm and sglang; leave it out");
  std::vector<ResultsFile> inputs;
  for (const std::string& file : flags.results) {
    StoredFile stored(file, results_kind);
    if (inputs.empty() && is_table(stored.root()))
      return convert_table(table_from_json(stored.root(), file), flags);
    inputs.push_back({file, stored.take_results()});
  }
  Pool pool = pool_results(std::move(inputs), flags.allow_mixed);

  const bool looks_up_nearest = is_moe || format == ExportFormat::wisdom;
  FitOptions options{.strict = flags.strict,
                     .exact_rules = !looks_up_nearest,
                     .bounds_scattered_shapes = flags.max_regret.has_value()};
  if (flags.max_regret) options.max_regret = *flags.max_regret;
  if (flags.max_variants > 0) options.max_variants = flags.max_variants;
  std::optional<Table> kept;
  if (!flags.keep.empty()) options.keep = &kept.emplace(read_kept_table(flags.keep, pool));
  // Formats that list measurements keep each condition's own.
  const bool lists_all =
      format == ExportFormat::t4 || format == ExportFormat::gbench || format == ExportFormat::csv;
  std::optional<Pool> unfolded;
  if (lists_all && !pool.devices[0].conditions.empty()) unfolded = pool;
  fold_conditions(pool, flags.strict);
  std::optional<MoeConfigs> moe;
  if (is_moe) {
    moe.emplace(format == ExportFormat::vllm ? MoeEngine::vllm : MoeEngine::sglang, pool,
                flags.keys);
    options.unchecked_axes = {moe->token_axis()};
    moe->share_block_sizes(pool, options);
  }
  const Fitted fitted = fit_table(pool, options);
  write_files(moe ? moe->files(fitted.table, pool.warnings)
                  : render(flags, unfolded ? *unfolded : pool, fitted.table),
              flags, looks_up_nearest);

  if (!looks_up_nearest && !lists_all) {
    for (std::string& warning : warnings_of_multiples(fitted.table))
      pool.warnings.push_back(std::move(warning));
  }
  const auto has_ranges = [](const Results& device) { return !range_boxes(device).empty(); };
  if (flags.max_regret && !looks_up_nearest &&
      std::any_of(pool.devices.begin(), pool.devices.end(), has_ranges))
    pool.warnings.emplace_back(
        "--max-regret bounds only listed shapes; ranges are fitted for their mean");
  for (const std::string& warning : pool.warnings) print_note("warning: " + warning);
  if (format == ExportFormat::t4 || format == ExportFormat::gbench) return ExitCode::done;
  const std::string words = explain(fitted);
  flags.output.empty() || is_stream(flags.output) ? print_note(trim(words)) : print_output(words);
  return format == ExportFormat::csv || serves_every_shape(fitted.table) ? ExitCode::done
                                                                         : ExitCode::gate_failed;
}

}  // namespace

Subcommand export_subcommand() {
  const auto given = std::make_shared<ExportFlags>();
  return make_subcommand(
      "export", "Fit a dispatch table to results, or convert them", given,
      {
          required(list_flag("results", given->results, "RESULTS",
                             "Results of one kernel, from any devices, or a table")),
          choice_flag("--format", given->format, names_of<ExportFormat>(),
                      "Default: by the extension of -o, else table"),
          text_flag("-o,--output", given->output, "PATH",
                    "File or folder (default: standard output)"),
          share_flag("--max-regret", given->max_regret,
                     "How much slower than the best a pick may be at a listed shape (default: 2%)"),
          number_flag("--max-variants", given->max_variants, 1, 1'000'000, "K",
                      "Use only the K variants that lose least (default for ranges: 24)"),
          text_flag("--keep", given->keep, "TABLE",
                    "Hold this table's picks until they are clearly beaten"),
          text_flag("--namespace", given->space, "NAME", "cpp: default, the kernel's name"),
          switch_flag("--strict", given->strict,
                      "Leave out variants with a hazard or a tolerance of their own"),
          switch_flag("--allow-mixed", given->allow_mixed,
                      "Join results of different cache modes, timers or sources"),
          list_flag("--key", given->keys, "KEY=AXIS",
                    "vllm, sglang: the axis or value for M, E, N, dtype, ...; may be repeated"),
      },
      export_table);
}

}  // namespace ksweep
