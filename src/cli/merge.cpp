#include <algorithm>
#include <set>

#include "cli/deliver.hpp"
#include "cli/output_paths.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "cluster/merge.hpp"
#include "results/journal.hpp"
#include "results/read_results.hpp"
#include "tune/range_results.hpp"

namespace ksweep {
namespace {

struct MergeFlags {
  Strings parts;
  std::string output;
};

ExitCode merge(const MergeFlags& flags) {
  refuse_overwriting(flags.output, {flags.parts.begin(), flags.parts.end()});
  std::vector<ResultsFile> parts;
  // A pattern for the parts may catch their journals too.
  std::set<std::string> journals;
  for (const std::string& file : flags.parts) journals.insert(journal_of(file));
  for (const std::string& file : flags.parts) {
    if (!journals.contains(file))
      parts.push_back({file, read_results(file, Builds::kept, EmptyShard::taken)});
  }
  auto [results, missing] = merge_results(std::move(parts));
  if (!results.ranges.empty()) conclude_ranges(results);
  prepare_output(flags.output);
  const ExitCode code = deliver(results, flags.output);
  if (results.complete)
    std::for_each(flags.parts.begin(), flags.parts.end(), Journal::remove_spent);
  Strings names;
  for (const std::size_t index : missing)
    names.push_back(fmt::format("{}/{}", index, results.shards->count));
  if (!names.empty()) {
    print_note(fmt::format("incomplete: {} missing: {}; run each with --shard, and merge again",
                           names.size() == 1 ? "this shard is" : "these shards are",
                           some_of(names, 50)));
  } else if (!results.complete) {
    print_note("incomplete: a part stopped at its time limit; --resume goes on with it");
  }
  return results.complete ? code : ExitCode::gate_failed;
}

}  // namespace

Subcommand merge_subcommand() {
  const auto given = std::make_shared<MergeFlags>();
  return make_subcommand(
      "merge", "Join the results of a sweep's shards", given,
      {
          required(list_flag("results", given->parts, "RESULTS", "The shards' results")),
          required(text_flag("-o,--output", given->output, "FILE", "Results file")),
      },
      merge);
}

}  // namespace ksweep
