#include "targets/native/counting.hpp"

#include <algorithm>

#include "support/signals.hpp"

namespace ksweep {
namespace {

// Each pass of the profiler takes 10 ms to start and stop, so it goes over many shapes at once.
constexpr std::size_t most_programs_at_once = 64;
constexpr double share_of_memory = 0.2;

// Adds blocks per SM and waves, for the launch that has the most blocks.
void add_waves(InputSets& input_sets, const DeviceFacts& device, const ProgramPlan& plan,
               Counters& counters) {
  const auto blocks = [](const LaunchPlan& launch) {
    const Dimensions& grid = launch.geometry.grid;
    return static_cast<double>(grid[0]) * static_cast<double>(grid[1] * grid[2]);
  };
  const LaunchPlan& largest = *std::max_element(
      plan.launches.begin(), plan.launches.end(),
      [&](const LaunchPlan& a, const LaunchPlan& b) { return blocks(a) < blocks(b); });
  if (largest.is_launcher) return;
  Outcome ignored;
  const auto resident = static_cast<double>(input_sets.blocks_per_sm(largest, ignored));
  if (resident == 0) return;
  counters["blocks_per_sm"] = resident;
  counters["waves"] = blocks(largest) / resident / static_cast<double>(device.sm_count);
}

// Adds the order's programs to the request, unless one cannot be planned.
Outcome add_programs(InputSets& input_sets, const CountOrder& order, Request& request) {
  std::vector<ProgramPlan> programs;
  for (const Candidate& candidate : order.candidates) {
    Draft draft = input_sets.draft(candidate);
    input_sets.complete(draft);
    if (!draft.outcome.ok()) return draft.outcome;
    programs.push_back(std::move(draft.plan));
  }
  request.programs.insert(request.programs.end(), programs.begin(), programs.end());
  return {};
}

}  // namespace

Counted count_programs(InputSets& input_sets, Session& session, const InputOptions& inputs,
                       std::span<const CountOrder> orders, const Strings& words) {
  const DeviceInfo& device = session.device();
  Counted counted;
  while (!orders.empty() && counted.problem.empty()) {
    throw_if_interrupted();
    Request request{.kind = Request::Kind::count, .counters = words};
    double room = share_of_memory * static_cast<double>(device.memory_bytes);
    for (; !orders.empty() && room > 0 && request.programs.size() < most_programs_at_once;
         orders = orders.subspan(1)) {
      const CountOrder& order = orders.front();
      request.programs.empty() ? input_sets.begin(order.shape, inputs)
                               : input_sets.begin_another(order.shape);
      const Outcome planned = add_programs(input_sets, order, request);
      // It may only lack the memory that the shapes before it hold.
      if (!planned.ok() && !request.programs.empty()) break;
      if (!planned.ok()) return {std::move(counted.counters), planned.detail};
      room -= buffer_bytes(*order.candidates[0].kernel, order.shape, device.facts);
    }
    try {
      Reply reply = session.call(request);
      for (std::size_t i = 0; i < reply.counters.size(); ++i) {
        Counters& counters = counted.counters.emplace_back(std::move(reply.counters[i]));
        if (counters.contains("achieved_occupancy_pct"))
          add_waves(input_sets, device.facts, request.programs[i], counters);
      }
      counted.problem = reply.skipped;
    } catch (const WorkerLost& lost) {
      counted.problem = "a variant failed under the profiler: " + lost.outcome.detail;
    }
  }
  return counted;
}

}  // namespace ksweep
