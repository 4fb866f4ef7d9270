#include "cli/once.hpp"

#include <csignal>

#include "cli/terminal.hpp"
#include "config/only.hpp"
#include "expr/print.hpp"
#include "target/command/command_target.hpp"
#include "tune/contest.hpp"
#include "tune/run_sweep.hpp"

namespace ksweep {
namespace {

Candidate sole_candidate(const Sweep& sweep, const DeviceFacts& device) {
  const Space space(sweep.kernel);
  Constraints constraints(space, shape_scope(sweep.shapes[0], device));
  std::vector<Candidate> allowed;
  for (VariantId id = 0; id < space.size() && allowed.size() < 2; ++id) {
    if (constraints.allows(id)) allowed.push_back(space.candidate(id));
  }
  const Location where{sweep.file.string(), "--once"};
  if (allowed.empty()) {
    where.fail("at {}, {} is excluded: it requires {}; name another with --only or --shape",
               describe(sweep.shapes[0]), name_of(space.candidate(0)).text(),
               to_text(constraints.first_unmet(0)->expr));
  }
  if (allowed.size() > 1) {
    where.fail("it takes one variant; name one, as in --only {}",
               shell_word(only_text(name_of(allowed[0]))));
  }
  return allowed[0];
}

std::string launch_lines(const Verdict& verdict, bool is_kernel) {
  std::string text;
  for (std::size_t i = 0; i < verdict.launches.size(); ++i) {
    const auto& [grid, block, cluster, shared_memory] = verdict.launches[i];
    text += "  " + verdict.builds[i].entry;
    if (is_kernel) {
      text += fmt::format(": grid {}, block {}, {} bytes of dynamic shared memory",
                          fmt::join(grid, " x "), fmt::join(block, " x "), shared_memory);
    }
    if (const auto& used = verdict.builds[i].resources)
      text += fmt::format(", {} registers, {} bytes spilled", used->registers, used->spill_bytes());
    text += "\n";
  }
  return text;
}

ExitCode print_outcome(const Outcome& outcome, bool was_verified) {
  const std::string rest = !outcome.ok()  ? ": " + outcome.detail
                           : was_verified ? ""
                                          : ", NOT VERIFIED";
  print_output(name_of(outcome.status) + rest + "\n");
  return outcome.ok() ? ExitCode::done : ExitCode::gate_failed;
}

ExitCode run_command_once(const Sweep& sweep, const DeviceOptions& options, TimeLedger& ledger) {
  CommandTarget target(options, sweep.kernel.timing, ledger);
  target.prepare(sweep.kernel, sweep.shapes[0]);
  return print_outcome(target.run_once(sole_candidate(sweep, target.facts())), options.verify);
}

}  // namespace

ExitCode launch_once(Sweep sweep, const DeviceFlags& flags, std::uint64_t seed) {
  check_runnable(sweep, {.budget = 1, .verify = !flags.no_verify});
  const bool is_cuda = sweep.kernel.target == TargetKind::cuda;
  // Line numbers for the tool, in the same machine code.
  for (Implementation& one : sweep.kernel.implementations)
    one.program.flags.emplace_back(is_cuda ? "-lineinfo" : "-g");
  DeviceOptions options = flags.options(sweep, seed);
  options.in_foreground = true;
  TimeLedger ledger;
  if (sweep.kernel.target == TargetKind::command) return run_command_once(sweep, options, ledger);
  CompileCache cache(CompileCache::default_folder(), CompileCache::default_cap_bytes());
  DeviceTarget target(options, cache, ledger);
  const Candidate candidate = sole_candidate(sweep, target.facts());
  const Shape& shape = sweep.shapes[0];
  target.expect(sweep.kernel, shape, {&candidate, 1});
  target.builder().wait_until_idle();

  // A kernel that hangs would never let this process look at a remembered signal.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_DFL);
  print_note(
      single_line(fmt::format("launching {} at {}", name_of(candidate).text(), describe(shape))));
  if (const auto skipped = target.prepare(sweep.kernel, shape).skipped)
    throw MachineError("{}: {}; name a smaller shape with --shape", describe(shape), *skipped);
  const Verdict verdict = target.launch_once(candidate);
  print_output(launch_lines(
      verdict, is_cuda && candidate.implementation->program.kind != SourceKind::launcher));
  return print_outcome(verdict.outcome, options.verify);
}

}  // namespace ksweep
