#include "worker/inspection.hpp"

#include <fmt/format.h>

#include <limits>

namespace ksweep {

// Ordinary numbers in every float format, and different from buffer to buffer: an overrun that
// copies or adds one zone to another still shows.
unsigned char guard_pattern(std::size_t buffer) { return 0x41 + buffer % 13; }

Task comparison(const BufferPlan& buffer, const Tolerance& tolerance, unsigned char* got,
                const unsigned char* expected) {
  Task task = element_task(TaskKind::compare, buffer, got);
  task.other = expected;
  task.a = tolerance.per_element ? tolerance.abs : std::numeric_limits<double>::max();
  task.b = tolerance.per_element ? tolerance.rel : 0;
  task.sum_squares = tolerance.bounds_nmse();
  return task;
}

std::optional<std::string> comparison_failure(const BufferPlan& buffer, const Tolerance& tolerance,
                                              const Tally& tally) {
  if (const Bits count = tally.counts[mismatches]; count > 0) {
    const bool all_unwritten = tally.counts[unwritten] == count;
    const std::string cause = all_unwritten                   ? "output not written"
                              : tally.counts[not_numbers] > 0 ? "NaN in output"
                                                              : "wrong values in output";
    std::string text = fmt::format("{} \"{}\": {} of {}, such as [{}]", cause, buffer.name, count,
                                   count_of(buffer.elements, "element"), tally.example - 1);
    if (all_unwritten) return text;
    text += fmt::format(" = {:.9g} for {:.9g}", tally.got, tally.expected);
    if (!tolerance.per_element) return text;
    return text + fmt::format(" (rel {}, abs {})", tolerance.rel, tolerance.abs);
  }
  const bool within_nmse = is_finite(tally.squared_error) &&
                           tally.squared_error <= tolerance.nmse * tally.squared_expected;
  if (!tolerance.bounds_nmse() || within_nmse) return std::nullopt;
  return fmt::format("wrong values in output \"{}\": nmse {:.3g} is over {}", buffer.name,
                     tally.squared_error / tally.squared_expected, tolerance.nmse);
}

Inspection::Inspection(const Workspace& workspace, Depth depth,
                       const std::vector<Tolerance>& tolerances) {
  const auto& buffers = workspace.buffers();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const BufferPlan& buffer = buffers[i];
    unsigned char* const data = workspace.live()[i];
    Task guard = set_bytes(data - guard_bytes, guard_bytes, guard_pattern(i));
    guard.kind = TaskKind::expect_pattern;
    add({Region::before, &buffer}, guard);
    guard.first = buffer.bytes() % sizeof(Chunk);
    guard.data = data + buffer.bytes() - guard.first;
    add({Region::after, &buffer}, guard);

    if (buffer.role == Role::in && depth != Depth::guards) {
      Task input = copy_bytes(data, workspace.pristine()[i], buffer.bytes());
      input.kind = TaskKind::expect_copy;
      add({Region::input, &buffer}, input);
    }
    if (is_checked_output(buffer.role) && depth == Depth::everything) {
      const Tolerance& tolerance = tolerances.empty() ? buffer.tolerance : tolerances[i];
      add({Region::output, &buffer, tolerance},
          comparison(buffer, tolerance, data, workspace.expected()[i]));
    }
  }
}

void Inspection::add(const Check& check, Task task) {
  task.tally = static_cast<unsigned>(tasks_.size());
  checks_.push_back(check);
  tasks_.push_back(task);
}

Outcome Inspection::judge(std::span<const Tally> tallies) const {
  Strings faults;
  for (std::size_t i = 0; i < checks_.size(); ++i) {
    const auto& [region, buffer, tolerance] = checks_[i];
    const Tally& tally = tallies[i];
    if (region == Region::output) {
      if (auto fault = comparison_failure(*buffer, tolerance, tally)) faults.push_back(*fault);
      continue;
    }
    if (tally.counts[mismatches] == 0) continue;
    const std::string bytes = count_of(tally.counts[mismatches], "byte");
    if (region == Region::input) {
      faults.push_back(fmt::format("changed the input \"{}\": {}, such as in element [{}]",
                                   buffer->name, bytes,
                                   (tally.example - 1) * 8 / format_of(buffer->type).bits));
    } else {
      faults.push_back(fmt::format("wrote outside \"{}\": {} {}", buffer->name, bytes,
                                   region == Region::before ? "before its start" : "past its end"));
    }
  }
  if (faults.empty()) return {};
  return {Status::wrong, join(faults, "\n")};
}

}  // namespace ksweep
