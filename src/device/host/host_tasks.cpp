#include "device/host/host_tasks.hpp"

#include <cstring>

namespace ksweep {
namespace {

// The commonest comparison, several times as fast as chunk by chunk. False when some element needs
// a closer look; the tally is then of no use.
bool floats_all_pass(const Task& task, Tally& tally) {
  const auto* got = reinterpret_cast<const float*>(task.data);
  const auto* expected = reinterpret_cast<const float*>(task.other);
  double squared_error = 0;
  double squared_expected = 0;
  bool all_pass = true;
  for (Bits i = 0; i < task.end; ++i) {
    const double wanted = expected[i];
    const double error = std::fabs(got[i] - wanted);
    all_pass &= error <= task.a + task.b * std::fabs(wanted);
    squared_error += error * error;
    squared_expected += wanted * wanted;
  }
  tally.squared_error = squared_error;
  tally.squared_expected = squared_expected;
  return all_pass && is_finite(squared_error);
}

// By value, so that the compiler knows that no store can change the task.
Tally tally_of(const Task task) {
  Tally tally;
  if (task.kind == TaskKind::expect_copy && std::memcmp(task.data, task.other, task.end) == 0)
    return tally;
  const bool compares_f32 =
      task.kind == TaskKind::compare && is_float(task.format) && task.format.bits == 32;
  if (compares_f32 && floats_all_pass(task, tally)) return tally;
  tally = {};
  const Bits chunks = chunk_count(task);
  for (Bits chunk = 0; chunk < chunks; ++chunk) run_chunk(task, chunk, tally);
  return tally;
}

void add_to(Tally& total, const Tally& more) {
  for (int i = 0; i < count_slots; ++i) total.counts[i] += more.counts[i];
  total.squared_error += more.squared_error;
  total.squared_expected += more.squared_expected;
  if (total.example != 0) return;
  total.example = more.example;
  total.got = more.got;
  total.expected = more.expected;
}

}  // namespace

void run_on_host(const Task& task, Tally* tallies) {
  if (task.kind == TaskKind::set) {
    std::memset(task.data + task.first, task.pattern, task.end - task.first);
  } else if (task.kind == TaskKind::copy && task.gap == 0) {
    std::memcpy(task.data, task.other, task.end);
  } else {
    const Tally tally = tally_of(task);
    if (task.kind >= TaskKind::expect_pattern) add_to(tallies[task.tally], tally);
  }
}

}  // namespace ksweep
