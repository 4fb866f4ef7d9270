#include "worker/inspection.hpp"

#include <fmt/format.h>

#include <limits>

namespace ksweep {
namespace {

// So few that looking at them leaves the cache as it was.
constexpr Bits chunks_spot_checked = 256;

// `amount` says how many elements differ, where that is known.
std::string mismatch_text(const BufferPlan& buffer, const Tolerance& tolerance, const Tally& tally,
                          const std::string& amount) {
  const bool all_unwritten = tally.counts[unwritten] == tally.counts[mismatches];
  const std::string cause = all_unwritten                   ? "output not written"
                            : tally.counts[not_numbers] > 0 ? "NaN in output"
                                                            : "wrong values in output";
  std::string text =
      fmt::format("{} \"{}\": {}, such as [{}]", cause, buffer.name, amount, tally.example - 1);
  // Arithmetic passes a NaN on unchanged.
  if (all_unwritten && has_nan(format_of(buffer.type))) return text + ", or made from unset memory";
  if (all_unwritten) return text;
  text += fmt::format(" = {:.9g} for {:.9g}", tally.got, tally.expected);
  if (!tolerance.per_element) return text;
  return text + fmt::format(" (rel {}, abs {})", tolerance.rel, tolerance.abs);
}

}  // namespace

bool is_bulk_input(const BufferPlan& buffer) {
  constexpr std::uint64_t least_bytes = 8 << 20;
  const Format format = format_of(buffer.type);
  return buffer.role == Role::in && buffer.bytes() >= least_bytes &&
         (is_float(format) || format.bits <= 8);
}

Outcome find_damaged_inputs(const Workspace& workspace) {
  return Inspection(workspace, workspace.live(), {.outputs = Extent::Outputs::none})
      .run_and_judge();
}

Task comparison(const BufferPlan& buffer, const Tolerance& tolerance, unsigned char* got,
                const unsigned char* expected) {
  Task task = element_task(TaskKind::compare, buffer, got);
  task.other = expected;
  task.a = tolerance.per_element ? tolerance.abs : std::numeric_limits<double>::max();
  task.b = tolerance.per_element ? tolerance.rel : 0;
  task.sum_squares = task.a > 0 || task.b > 0 || tolerance.bounds_nmse();
  return task;
}

std::optional<std::string> comparison_failure(const BufferPlan& buffer, const Tolerance& tolerance,
                                              const Tally& tally) {
  if (const Bits count = tally.counts[mismatches]; count > 0) {
    return mismatch_text(buffer, tolerance, tally,
                         fmt::format("{} of {}", count, count_of(buffer.elements, "element")));
  }
  const double nmse = tally.squared_error / tally.squared_expected;
  const bool within_nmse = is_finite(tally.squared_error) &&
                           tally.squared_error <= tolerance.nmse * tally.squared_expected;
  if (tolerance.bounds_nmse() && !within_nmse) {
    return fmt::format("wrong values in output \"{}\": nmse {:.3g} is over {}", buffer.name, nmse,
                       tolerance.nmse);
  }
  // Zeros have an nmse of 1. The two sums can round apart, as a GPU adds them in any order.
  if (tally.squared_expected > 0 && is_finite(tally.squared_expected) && nmse > 1 - 1e-9) {
    return fmt::format(
        "output \"{}\" is no nearer to the reference than zeros are: nmse {:.3g}, although each "
        "element is within the tolerance",
        buffer.name, nmse);
  }
  return std::nullopt;
}

Inspection::Inspection(const Workspace& workspace, const BufferSet& set, Extent extent,
                       const std::vector<Tolerance>& tolerances)
    : workspace_(&workspace), set_(set), extent_(extent) {
  if (!workspace.plan().verifies()) extent_.outputs = Extent::Outputs::none;
  const auto& buffers = workspace.buffers();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const BufferPlan& buffer = buffers[i];
    auto [before, after] = workspace.guards(i, set, extent.guards);
    before.kind = after.kind = TaskKind::expect_pattern;
    add({Region::before, &buffer}, before);
    add({Region::after, &buffer}, after);

    if (buffer.role == Role::in && extent.inputs &&
        (extent.bulk_inputs || !is_bulk_input(buffer))) {
      Task input = copy_bytes(set[i], workspace.pristine()[i], buffer.bytes());
      input.kind = TaskKind::expect_copy;
      add({Region::input, &buffer}, input);
    }
    if (is_checked_output(buffer.role) && extent_.outputs != Extent::Outputs::none)
      add_output(i, tolerances.empty() ? buffer.tolerance : tolerances[i]);
  }
}

void Inspection::add(const Check& check, Task task) {
  task.tally = static_cast<unsigned>(tasks_.size());
  checks_.push_back(check);
  tasks_.push_back(task);
}

void Inspection::add_output(std::size_t buffer, const Tolerance& tolerance) {
  const BufferPlan& plan = workspace_->buffers()[buffer];
  Task task = comparison(plan, tolerance, set_[buffer], workspace_->expected()[buffer]);
  const bool shows_poison = plan.role == Role::out && has_nan(task.format);
  if (extent_.outputs == Extent::Outputs::written && !shows_poison) return;
  if (extent_.outputs != Extent::Outputs::all) {
    task.run_length = chunk_count(task) / chunks_spot_checked + 1;
    task.seed = scramble(0, extent_.turn) % task.run_length;
    task.kind = TaskKind::spot_check;
    task.sum_squares = false;
    task.skips_zeros = plan.mask >= 0;
  }
  add({Region::output, &plan, tolerance}, task);
  if (task.kind != TaskKind::compare || !tolerance.bounds_rows() || plan.elements == 0) return;
  task.kind = TaskKind::compare_rows;
  task.run_length = plan.row_length;
  task.a = tolerance.row_nmse;
  add({Region::rows, &plan, tolerance}, task);
}

void Inspection::run(Tally* tallies) const {
  if (extent_.outputs == Extent::Outputs::all) workspace_->blank_masked(set_);
  workspace_->device().apply(tasks_, tallies);
}

std::optional<std::string> Inspection::fault(const Check& check, const Tally& tally) const {
  const auto& [region, buffer, tolerance] = check;
  if (region == Region::output && extent_.outputs == Extent::Outputs::all)
    return comparison_failure(*buffer, tolerance, tally);
  if (region == Region::output && extent_.outputs == Extent::Outputs::written) {
    if (tally.counts[unwritten] == 0) return std::nullopt;
    return fmt::format("output not written \"{}\": in some launches", buffer->name);
  }
  if (tally.counts[mismatches] == 0) return std::nullopt;
  if (region == Region::output) return mismatch_text(*buffer, tolerance, tally, "in some launches");
  if (region == Region::rows) {
    return fmt::format(
        "wrong values in output \"{}\": nmse is over {} in {}, such as {:.3g} in [{}]",
        buffer->name, tolerance.row_nmse, count_of(tally.counts[mismatches], "row"), tally.got,
        tally.example - 1);
  }
  const std::string bytes = count_of(tally.counts[mismatches], "byte");
  if (region == Region::input) {
    return fmt::format("{} \"{}\": {}, such as in element [{}]", changed_input_words, buffer->name,
                       bytes, (tally.example - 1) * 8 / format_of(buffer->type).bits);
  }
  return fmt::format("wrote outside \"{}\": {} {}", buffer->name, bytes,
                     region == Region::before ? "before its start" : "past its end");
}

Outcome Inspection::outcome(std::span<const Tally> tallies, bool with_outputs) const {
  Strings faults;
  for (std::size_t i = 0; i < checks_.size(); ++i) {
    if (checks_[i].region >= Region::output && !with_outputs) continue;
    // An output's rows come next after its elements, and add nothing to a fault found there.
    if (checks_[i].region == Region::rows && fault(checks_[i - 1], tallies[i - 1])) continue;
    if (auto found = fault(checks_[i], tallies[i])) faults.push_back(std::move(*found));
  }
  if (faults.empty()) return {};
  return {Status::wrong, join(faults, "\n")};
}

Outcome Inspection::judge(std::span<const Tally> tallies) const { return outcome(tallies, true); }

Outcome Inspection::judge_stray_writes(std::span<const Tally> tallies) const {
  return outcome(tallies, false);
}

Outcome Inspection::run_and_judge() const {
  run(workspace_->tallies().fresh(tasks_.size()));
  return judge(workspace_->tallies().read());
}

}  // namespace ksweep
