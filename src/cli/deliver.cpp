#include "cli/deliver.hpp"

#include <algorithm>

#include "cli/results_table.hpp"
#include "cli/terminal.hpp"
#include "results/write_results.hpp"
#include "support/gzip.hpp"

namespace ksweep {

ExitCode deliver(const Results& results, const fs::path& output, const std::string& sweep_file) {
  write_maybe_gzipped(output, results_text(results));
  if (results.shapes.empty()) {
    print_note("there are more shards than shapes, and this one has none: " + output.string());
    return ExitCode::done;
  }
  print_output(results_table(results, sweep_file));
  for (const std::string& warning : grouped_warnings(results)) print_note("warning: " + warning);
  print_note("results: " + output.string());

  const auto& shapes = results.shapes;
  const auto has_winner = [](const ShapeResult& shape) { return shape.winner.has_value(); };
  const auto is_settled = [&](const ShapeResult& shape) {
    return has_winner(shape) || shape.skipped;
  };
  const bool passes = (!results.validation || results.validation->passed) &&
                      std::any_of(shapes.begin(), shapes.end(), has_winner) &&
                      std::all_of(shapes.begin(), shapes.end(), is_settled);
  return passes ? ExitCode::done : ExitCode::gate_failed;
}

}  // namespace ksweep
