#include "targets/native/run_programs.hpp"

#include <algorithm>

namespace ksweep {

void run_programs(Session& session, const Request& model, std::vector<PendingProgram> pending) {
  // Bounds the work that is done again when one variant takes the worker down.
  constexpr std::size_t most_at_once = 256;
  while (!pending.empty()) {
    Request request = model;
    const std::size_t slot = pending[0].plan->slot;
    const auto other_layouts =
        std::stable_partition(pending.begin(), pending.end(),
                              [&](const PendingProgram& one) { return one.plan->slot == slot; });
    const auto count = std::min<std::size_t>(other_layouts - pending.begin(), most_at_once);
    for (std::size_t i = 0; i < count; ++i) request.programs.push_back(*pending[i].plan);
    try {
      const Reply reply = session.call(std::move(request));
      for (std::size_t i = 0; i < count; ++i) *pending[i].outcome = reply.outcomes[i];
      for (std::size_t i = 0; i < reply.launches.size(); ++i)
        *pending[i].launches += reply.launches[i];
      for (std::size_t i = 0; i < reply.times_us.size(); ++i)
        *pending[i].time_us = reply.times_us[i];
      pending.erase(pending.begin(), pending.begin() + static_cast<std::ptrdiff_t>(count));
    } catch (const WorkerLost& lost) {
      // The programs before the one that failed lost their verdicts with the worker. They move to
      // the end of the queue, so that another failure does not make them run a third time.
      const auto culprit = static_cast<std::ptrdiff_t>(std::min(lost.program_index, count - 1));
      std::rotate(pending.begin(), pending.begin() + culprit + 1, pending.end());
      *pending.back().outcome = lost.outcome;
      pending.pop_back();
    }
  }
}

}  // namespace ksweep
