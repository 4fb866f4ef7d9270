#include "targets/command/call_counts.hpp"

#include <algorithm>

namespace ksweep {

CallCounts::Counts& CallCounts::counts_of(const Candidate& candidate) {
  return by_variant_[{candidate.kernel, candidate.id}];
}

void CallCounts::note(const std::vector<VariantRuns>& round) {
  for (const VariantRuns& runs : round) {
    if (!runs.outcome.ok() || runs.times.empty()) continue;
    Counts& own = counts_of(*runs.candidate);
    for (const CommandTime& time : runs.times) {
      for (Counts* counts : {&own, &all_}) {
        counts->least = std::min(counts->least, time.count);
        counts->most = std::max(counts->most, time.count);
      }
    }
    are_all_steady_ = are_all_steady_ && own.is_steady();
    if (own.is_steady()) usual_figures_ = std::max(usual_figures_, own.most);
  }
  if (calls_ == 0 && all_.most > 0) calls_ = all_.least;
}

Samples CallCounts::of_launches(const VariantRuns& runs) {
  const CommandTiming& timing = runs.candidate->kernel->timing;
  Counts& own = counts_of(*runs.candidate);
  // Counts that change from run to run come from a loop that runs for a set time.
  const bool can_count = timing.calls > 0 || (are_all_steady_ && !timing.calls_vary);
  const auto calls = static_cast<double>(timing.calls > 0 ? timing.calls : calls_);
  if (!own.launches_per_call)
    own.launches_per_call = can_count ? static_cast<double>(own.most) / calls : 1;
  const double launches = *own.launches_per_call;
  Samples samples;
  for (const CommandTime& time : runs.times) {
    // The parts of split work may be unequal, and a median would then miss the large ones.
    samples.times_us.push_back(
        launches * (launches > 1 ? std::max(time.time_us, time.mean_us) : time.time_us));
  }
  return samples;
}

Samples CallCounts::of_figures(const VariantRuns& runs) {
  const CommandTiming& timing = runs.candidate->kernel->timing;
  const Counts& own = counts_of(*runs.candidate);
  if (own.least < timing.calls) {
    return {{Status::launch_error, fmt::format("it prints {}, but time.calls is {}",
                                               count_of(own.least, "figure"), timing.calls)}};
  }
  if (timing.calls == 0 && !timing.calls_vary && own.is_steady() && own.most < usual_figures_) {
    return {
        {Status::launch_error,
         fmt::format("it prints {} where another variant prints {}, so its time is of other work",
                     count_of(own.most, "figure"), usual_figures_)}};
  }
  Samples samples;
  for (const CommandTime& time : runs.times) samples.times_us.push_back(time.time_us);
  return samples;
}

std::vector<Samples> CallCounts::samples_of(const std::vector<VariantRuns>& round,
                                            std::set<std::string>& warnings) {
  note(round);
  std::vector<Samples> samples;
  const CommandTiming* timing = nullptr;
  for (const VariantRuns& runs : round) {
    timing = &runs.candidate->kernel->timing;
    samples.push_back(!runs.outcome.ok() || runs.times.empty() ? Samples{runs.outcome}
                      : timing->reads_output                   ? of_figures(runs)
                                                               : of_launches(runs));
  }
  if (timing == nullptr || timing->calls > 0 || timing->calls_vary || all_.least >= all_.most ||
      by_variant_.size() < 2)
    return samples;
  const char* effect = !are_all_steady_
                           ? "and also from run to run, so their times may be of unequal work"
                       : timing->reads_output ? "so those with fewer cannot win"
                                              : "so each is timed for all of its launches";
  warnings.insert(fmt::format(
      "the variants differ in their number of {}, {}; if the command chooses how often to repeat, "
      "set time.calls to \"any\"",
      timing->reads_output ? "figures" : "launches", effect));
  return samples;
}

}  // namespace ksweep
