#include "cli/once.hpp"

#include "cli/terminal.hpp"
#include "config/only.hpp"
#include "expr/print.hpp"
#include "space/space.hpp"
#include "support/printable.hpp"
#include "support/shell.hpp"
#include "targets/target_set.hpp"
#include "tune/runnable.hpp"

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

}  // namespace

ExitCode launch_once(Sweep sweep, const DeviceFlags& flags, std::uint64_t seed) {
  check_runnable(sweep, {.budget = 1, .verify = !flags.no_verify});
  for (Implementation& one : sweep.kernel.implementations)
    one.program.flags.push_back(sweep.kernel.target->debug_flag);
  TargetOptions options = flags.options(sweep, seed);
  options.in_foreground = true;
  TimeLedger ledger;
  const TargetSet targets(sweep.kernel, options, ledger);
  Target& target = targets.first();
  const Candidate candidate = sole_candidate(sweep, target.facts());
  const Shape& shape = sweep.shapes[0];
  target.expect(sweep.kernel, shape, {&candidate, 1});
  print_note(
      single_line(fmt::format("launching {} at {}", name_of(candidate).text(), describe(shape))));
  if (const auto skipped = target.prepare(sweep.kernel, shape).skipped)
    throw MachineError("{}: {}; name a smaller shape with --shape", describe(shape), *skipped);
  const Verdict verdict = target.launch_once(candidate);
  const Program& program = candidate.implementation->program;
  print_output(
      launch_lines(verdict, sweep.kernel.runs_gpu_kernels() && !program.launches_itself()));
  return print_outcome(verdict.outcome, options.verify);
}

}  // namespace ksweep
