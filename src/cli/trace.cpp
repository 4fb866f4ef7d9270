#include "trace/trace.hpp"
#include "cli/output_paths.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "support/gzip.hpp"
#include "support/pattern.hpp"
#include "support/units.hpp"
#include "trace/injector.hpp"

namespace ksweep {
namespace {

struct TraceFlags {
  Strings command;
  std::string output;
  TraceOptions options;
};

std::string sizes_text(const Dimensions& sizes) {
  const int used = sizes[2] > 1 ? 3 : sizes[1] > 1 ? 2 : 1;
  return fmt::format("{}", fmt::join(sizes.begin(), sizes.begin() + used, "x"));
}

std::string trace_table(const Trace& found) {
  constexpr std::size_t most_kernels_shown = 30;
  std::vector<Strings> rows = {
      {"share", "total", "count", "median", "p10", "p90", "grid", "block", "registers", "kernel"}};
  for (const TracedKernel& kernel : found.kernels) {
    if (rows.size() > most_kernels_shown) break;
    rows.push_back({fmt::format("{:.1f}%", 100 * kernel.total_us / found.all_kernels_us),
                    format_time(kernel.total_us), std::to_string(kernel.times_us.size()),
                    format_time(kernel.quantile_us(0.5)), format_time(kernel.quantile_us(0.1)),
                    format_time(kernel.quantile_us(0.9)), sizes_text(kernel.geometry.grid),
                    sizes_text(kernel.geometry.block), std::to_string(kernel.registers),
                    shorten(kernel.name, 70)});
  }
  const std::size_t hidden = found.kernels.size() + 1 - rows.size();
  return "\n" + format_table(rows, "rrrrrrrrrl") +
         (hidden > 0 ? fmt::format("and {} more; -o lists all\n", hidden) : "");
}

// Returns the command's own exit code.
ExitCode trace(const TraceFlags& flags) {
  if (flags.command.empty())
    throw InputError("give a command after --, as in: ksweep trace -- python3 bench.py");
  try {
    const Pattern valid(flags.options.filter);
  } catch (const std::invalid_argument& error) {
    throw InputError("--filter {}: {}; give an extended regular expression", flags.options.filter,
                     error.what());
  }
  const Injector injector(flags.options);
  if (!flags.output.empty()) {
    refuse_overwriting(flags.output, {flags.command.begin(), flags.command.end()});
    prepare_output(flags.output);
  }
  const int code = run_in_foreground(injector.traced({flags.command})).code();
  const Trace found = injector.read();
  if (!flags.output.empty())
    write_maybe_gzipped(flags.output, trace_json(found, flags.options, flags.command[0], code));
  found.kernels.empty() ? print_note("warning: " + why_empty(found))
                        : print_output(trace_table(found));
  for (const std::string& problem : found.problems) print_note("warning: " + problem);
  const auto is_in_graph = [](const TracedKernel& kernel) { return kernel.in_graphs > 0; };
  if (flags.options.flush && std::any_of(found.kernels.begin(), found.kernels.end(), is_in_graph))
    print_note("warning: L2 was not flushed for launches inside CUDA graphs");
  return static_cast<ExitCode>(code);
}

}  // namespace

Subcommand trace_subcommand() {
  const auto given = std::make_shared<TraceFlags>();
  Subcommand command = make_subcommand(
      "trace", "Record the kernels that any command launches", given,
      {
          text_flag("-o,--output", given->output, "FILE", "Also write the trace as JSON"),
          text_flag("--filter", given->options.filter, "REGEX", "Only kernels whose name matches"),
          number_flag("--skip", given->options.skip, 0, 1'000'000'000, "N",
                      "Leave out each kernel's first N launches"),
          switch_flag("--flush-l2", given->options.flush, "Flush L2 before each matching kernel"),
      },
      trace);
  command.footer = "The command follows --, as in: ksweep trace -- python3 bench.py";
  command.take_foreign_words = [given](Strings& words) {
    const auto dashes = std::find(words.begin(), words.end(), "--");
    if (dashes != words.end()) given->command.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  };
  return command;
}

}  // namespace ksweep
