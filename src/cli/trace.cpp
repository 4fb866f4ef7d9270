#include "trace/trace.hpp"

#include <nlohmann/json.hpp>

#include "cli/output_paths.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "results/stored_trace.hpp"
#include "support/gzip.hpp"
#include "support/pattern.hpp"
#include "trace/injector.hpp"

namespace ksweep {
namespace {

struct TraceFlags {
  Strings command;
  std::string output;
  TraceOptions options;
};

std::string trace_table(const std::string& json) {
  constexpr std::size_t most_shown = 30;
  const StoredTrace found = read_stored_trace("the trace", Json::parse(json));
  const std::size_t all = found.kernels.size();
  return "\n" + format_table(found.rows(most_shown), StoredTrace::alignment) +
         (all > most_shown ? fmt::format("and {} more; -o lists all\n", all - most_shown) : "") +
         "\n" + found.idle_text() + "\n";
}

// Returns the command's own exit code.
ExitCode trace(const TraceFlags& flags) {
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
  const std::string json = trace_json(found, flags.options, flags.command[0], code);
  if (!flags.output.empty()) write_maybe_gzipped(flags.output, json);
  found.kernels.empty() ? print_note("warning: " + why_empty(found, flags.options))
                        : print_output(trace_table(json));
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
          text_flag("--range", given->options.range, "NAME",
                    "Only launches inside this NVTX range, or after cudaProfilerStart"),
          number_flag("--skip", given->options.skip, 0, 1'000'000'000, "N",
                      "Leave out each kernel's first N launches"),
          switch_flag("--flush-l2", given->options.flush, "Flush L2 before each matching kernel"),
      },
      trace);
  take_program(command, given->command, "ksweep trace -- python3 bench.py");
  return command;
}

}  // namespace ksweep
