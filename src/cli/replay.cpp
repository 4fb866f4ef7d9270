#include "cli/deliver.hpp"
#include "cli/output_paths.hpp"
#include "cli/search_flags.hpp"
#include "cli/subcommands.hpp"
#include "targets/replay/replay_target.hpp"
#include "tune/run_sweep.hpp"
#include "tune/runnable.hpp"

namespace ksweep {
namespace {

struct ReplayFlags {
  std::string recorded;
  std::string output;
  SearchFlags search;
};

ExitCode replay(const ReplayFlags& flags) {
  ReplayTarget target(read_recording(flags.recorded));
  // A recording does not say whether its outputs were checked.
  const TuneOptions options = flags.search.options(false);
  check_runnable(target.sweep(), options);
  const fs::path output = output_paths(flags.output, {&target.sweep(), 1})[0];
  prepare_output(output);
  Progress silent;
  Journal none;
  TimeLedger ledger;
  return deliver(run_sweep(target.sweep(), target, options, {silent, none, ledger}), output);
}

}  // namespace

Subcommand replay_subcommand() {
  const auto given = std::make_shared<ReplayFlags>();
  const Flags own = {
      required(text_flag("recorded", given->recorded, "RECORDED",
                         "A Kernel Tuner cache or T4 results, plain or gzipped")),
      text_flag("-o,--output", given->output, "FILE", "Results file (default: in results/local/)"),
  };
  return make_subcommand("replay", "Search a recorded space, with no GPU", given,
                         joined({own, given->search.flags()}), replay);
}

}  // namespace ksweep
