#include "worker/probes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/units.hpp"
#include "worker/other_inputs.hpp"

namespace ksweep {
namespace {

class Prober {
 public:
  Prober(Workspace& workspace, std::size_t program_index, LoadedProgram& program)
      : workspace_(&workspace),
        device_(&workspace.device()),
        index_(program_index),
        program_(&program) {}

  // Values may have grown out of what the tolerance was chosen for. So it fails only where the
  // launch is not clearly nearer to the reference than doing nothing would be.
  Outcome second_launch(Verifier& verifier) {
    constexpr double share_of_idle_error = 0.1;
    const auto is_carried = [](const BufferPlan& buffer) {
      return buffer.role == Role::inout && !buffer.reset;
    };
    if (std::none_of(buffers().begin(), buffers().end(), is_carried)) return {};
    run();
    verifier.start_from_outputs();
    run();
    Outcome outcome;
    for (std::size_t i = 0; i < buffers().size(); ++i) {
      if (!is_carried(buffers()[i])) continue;
      const Tally got = compare(i, workspace_->live());
      const Tally idle = compare(i, workspace_->pristine());
      const auto failure = comparison_failure(buffers()[i], tolerance(i), got);
      if (failure && comparison_failure(buffers()[i], tolerance(i), idle) &&
          got.squared_error > share_of_idle_error * idle.squared_error)
        outcome = {Status::wrong, *failure};
    }
    verifier.build_masters();
    return outcome;
  }

  // Each input is met two or three times in a row, so that no cycle of the kernel's own can pass
  // for a memory. A kernel must be slower at every first meeting.
  Outcome seen_inputs() {
    constexpr int turns = 7;
    constexpr double least_gain = 1.5;
    constexpr double least_gain_us = 1;
    std::vector<double> fresh;
    std::vector<double> seen;
    for (int turn = 0; turn < turns; ++turn) {
      for (int meeting = 0; meeting < 2 + turn % 2; ++meeting) {
        workspace_->restore_writable(workspace_->live());
        nudge_inputs(*workspace_, turn);
        device_->run_timed(index_, program_->on(workspace_->live()));
      }
      const auto times = device_->collect_times();
      if (!times.front() || !times.back()) continue;
      fresh.push_back(*times.front());
      seen.push_back(*times.back());
      if (fresh.back() < least_gain * seen.back() || fresh.back() < seen.back() + least_gain_us)
        break;
      if (turn + 1 < turns || fresh.size() < turns - 2) continue;
      restore_inputs(*workspace_);
      return {Status::wrong,
              fmt::format("it takes {} on inputs that it has just seen, and {} on others",
                          format_time(median(seen)), format_time(median(fresh)))};
    }
    restore_inputs(*workspace_);
    return {};
  }

  Outcome side_streams() {
    run();  // A library sets itself up in its first call.
    workspace_->restore_writable(workspace_->live());
    const Bits before = checksum();
    const Capture ending = device_->capture(index_, program_->on(workspace_->live()));
    if (ending == Capture::unjoined)
      return {Status::wrong, "forks work to another stream, and never joins it"};
    if (ending == Capture::refused || checksum() == before) return {};
    return {Status::wrong, "works on another stream, unordered with the one that it was given"};
  }

  // A programmatic dependent launch must wait before it reads what the kernel ahead of it writes,
  // and before it writes at all: an engine reuses memory. Without any hot buffer, that kernel could
  // write every input. A launcher may be a library's, and is given the benefit of that doubt.
  Outcome early_start() {
    const bool has_hot = !workspace_->hot_writes(workspace_->live()).empty();
    const bool all_are_late = !has_hot && !program_->plan().launches[0].is_launcher;
    std::vector<Task> blanks;
    std::vector<Task> late;
    for (std::size_t i = 0; i < buffers().size(); ++i) {
      const BufferPlan& buffer = buffers()[i];
      const bool is_input = buffer.role == Role::in || buffer.role == Role::inout;
      if (is_input && !buffer.is_hot && !all_are_late) continue;
      if (is_input) blanks.push_back(set_bytes(workspace_->live()[i], buffer.bytes(), 0));
      if (is_input || buffer.role == Role::out)
        late.push_back(workspace_->restore(i, workspace_->live()));
    }
    run();  // A library sets itself up in its first call.
    workspace_->restore_writable(workspace_->live());
    device_->apply(blanks, nullptr);
    device_->run_before_writes(index_, program_->on(workspace_->live()), late);
    Outcome outcome = Inspection(*workspace_, workspace_->live(), {}, program_->plan().tolerances)
                          .run_and_judge();
    if (!outcome.ok())
      outcome.detail += R"(
call griddepcontrol.wait first, and mark the inputs that the kernel before writes as "hot")";
    return outcome;
  }

  Outcome overflow() {
    run();
    workspace_->blank_masked(workspace_->live());
    for (std::size_t i = 0; i < buffers().size(); ++i) {
      if (is_checked_output(buffers()[i].role) &&
          compare(i, workspace_->live()).counts[overflows] > 0)
        return {Status::wrong, fmt::format("gives infinities or NaN in \"{}\"", buffers()[i].name)};
    }
    return {};
  }

 private:
  const std::vector<BufferPlan>& buffers() const { return workspace_->buffers(); }

  const Tolerance& tolerance(std::size_t buffer) const {
    const std::vector<Tolerance>& own = program_->plan().tolerances;
    return own.empty() ? buffers()[buffer].tolerance : own[buffer];
  }

  void run() {
    workspace_->restore_writable(workspace_->live());
    device_->run(index_, program_->on(workspace_->live()));
  }

  Tally compare(std::size_t buffer, const BufferSet& set) const {
    Task task = comparison(buffers()[buffer], tolerance(buffer), set[buffer],
                           workspace_->expected()[buffer]);
    task.sum_squares = true;
    task.skips_zeros = buffers()[buffer].mask >= 0;
    return workspace_->tally({task})[0];
  }

  Bits checksum() const {
    const std::span<unsigned char> memory = workspace_->live().memory();
    const Task task{.kind = TaskKind::checksum, .data = memory.data(), .end = memory.size()};
    return workspace_->tally({task})[0].counts[checksum_value];
  }

  Workspace* workspace_;
  Device* device_;
  std::size_t index_;
  LoadedProgram* program_;
};

}  // namespace

Outcome run_probe(Probe probe, Workspace& workspace, Verifier& verifier, std::size_t program_index,
                  LoadedProgram& program) {
  Prober prober(workspace, program_index, program);
  Outcome outcome = probe == Probe::second_launch  ? prober.second_launch(verifier)
                    : probe == Probe::early_start  ? prober.early_start()
                    : probe == Probe::seen_inputs  ? prober.seen_inputs()
                    : probe == Probe::side_streams ? prober.side_streams()
                                                   : prober.overflow();
  // Mends what the program may have damaged, and leaves the device idle for the next to load.
  find_damaged_inputs(workspace);
  return outcome;
}

}  // namespace ksweep
