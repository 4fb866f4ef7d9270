#include "cli/replay.hpp"

#include "cli/deliver.hpp"
#include "cli/output_paths.hpp"
#include "target/replay/replay_target.hpp"
#include "tune/run_sweep.hpp"

namespace ksweep {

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

}  // namespace ksweep
