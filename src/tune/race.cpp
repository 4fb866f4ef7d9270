#include "tune/race.hpp"

#include <algorithm>

namespace ksweep {
namespace {

using Entrant = Race::Entrant;

// Rounds in a row in which a variant may get only void samples.
constexpr int most_fruitless_rounds = 8;

// Past a deadline, the winner still gets this long, so that a quick kernel's figure is sound.
constexpr double grace_seconds = 0.01;

std::vector<const Times*> times_of(const std::vector<Entrant*>& entrants) {
  std::vector<const Times*> times;
  times.reserve(entrants.size());
  for (const Entrant* entrant : entrants) times.push_back(&entrant->times);
  return times;
}

}  // namespace

Estimate Race::time_of(const Entrant& entrant) const {
  const auto& recorded = entrant.verdict.recorded_time;
  return recorded ? *recorded : estimate_median(entrant.times, rules_.tick_us);
}

std::vector<Entrant*> Race::valid_entrants() {
  std::vector<Entrant*> valid;
  for (Entrant& entrant : entrants_) {
    if (entrant.ok()) valid.push_back(&entrant);
  }
  return valid;
}

Entrant* Race::find(std::optional<VariantId> id) {
  const auto found = std::find_if(entrants_.begin(), entrants_.end(),
                                  [&](const Entrant& one) { return one.candidate.id == id; });
  return found == entrants_.end() ? nullptr : &*found;
}

Entrant* Race::leader() {
  const std::vector<Entrant*> valid = valid_entrants();
  return valid.empty() ? nullptr : valid[fastest(times_of(valid), rules_.tick_us)];
}

void Race::sample(std::vector<Entrant*> entrants, Sampling sampling, const Deadline& deadline) {
  for (int fruitless_rounds = 0;;) {
    std::erase_if(entrants,
                  [](const Entrant* one) { return !one->ok() || one->verdict.recorded_time; });
    if (deadline.has_passed()) sampling = Sampling::opening;
    const auto wanted = samples_wanted(times_of(entrants), sampling, rules_);
    std::vector<SampleOrder> orders;
    std::vector<Entrant*> owners;
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      if (wanted[i] == 0) continue;
      orders.push_back({&entrants[i]->candidate, wanted[i]});
      owners.push_back(entrants[i]);
    }
    if (orders.empty()) return;

    const std::vector<Samples> taken = target_->sample(orders);
    ++fruitless_rounds;
    for (std::size_t i = 0; i < taken.size(); ++i) {
      const auto& [outcome, times, voided] = taken[i];
      owners[i]->verdict.outcome = outcome;
      owners[i]->times.insert(owners[i]->times.end(), times.begin(), times.end());
      owners[i]->voided += voided;
      if (!times.empty() || !outcome.ok()) fruitless_rounds = 0;
    }
    if (fruitless_rounds == most_fruitless_rounds) {
      throw MachineError(
          "the timer gave no sound record of {} in {} rounds; close other profilers, or try "
          "another --timer",
          name_of(owners[0]->candidate).text(), most_fruitless_rounds);
    }
  }
}

std::vector<Entrant*> Race::enter(std::span<const Candidate> candidates) {
  std::vector<Verdict> verdicts = target_->verify(candidates);
  std::vector<Entrant*> newcomers;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    newcomers.push_back(&entrants_.emplace_back(Entrant{candidates[i], std::move(verdicts[i])}));
    if (const auto& recorded = newcomers[i]->verdict.recorded_time)
      newcomers[i]->times = {recorded->median};
  }
  sample(newcomers, Sampling::opening, deadline_);
  return newcomers;
}

void Race::confirm(Entrant& winner, Entrant* baseline, ShapeResult& result) {
  // A kernel with a race or with hidden state can pass once and still be wrong.
  const Outcome again = target_->verify({&winner.candidate, 1})[0].outcome;
  if (!again.ok()) {
    winner.verdict.outcome = {again.status, again.detail + "\n(on a second check, after timing)"};
    return;
  }
  // The winner is timed afresh: the samples that made it the winner are biased in its favour.
  std::vector<Entrant*> originals = {&winner};
  if (baseline != nullptr && baseline != &winner && baseline->ok()) originals.push_back(baseline);
  std::deque<Entrant> fresh;
  std::vector<Entrant*> finalists;
  for (const Entrant* one : originals) {
    finalists.push_back(&fresh.emplace_back(Entrant{one->candidate, one->verdict}));
  }
  sample(finalists, Sampling::full, deadline_.at_least(grace_seconds));
  for (std::size_t i = 0; i < fresh.size(); ++i) originals[i]->verdict = fresh[i].verdict;
  if (!winner.ok()) return;

  const auto finalist = [&](const Entrant& one) {
    return Finalist{name_of(one.candidate), time_of(one), one.times, one.verdict.launches};
  };
  result.winner = finalist(fresh.front());
  if (baseline != nullptr && baseline->ok()) result.baseline = finalist(fresh.back());
}

void Race::conclude(std::optional<VariantId> baseline, ShapeResult& result) {
  result.winner = result.baseline = std::nullopt;
  while (!result.winner) {
    sample(valid_entrants(), sampling_, deadline_);
    // More samples can change the leader, and the new one then needs its full samples too.
    std::set<Entrant*> studied;
    for (Entrant* watched = find(watched_);
         watched != nullptr && leader() != nullptr && studied.insert(leader()).second;) {
      sample(watched == leader() ? std::vector{watched} : std::vector{watched, leader()},
             Sampling::full, deadline_);
    }
    Entrant* first = leader();
    if (first == nullptr) break;
    confirm(*first, find(baseline), result);
  }

  result.variants.clear();
  result.variants.reserve(entrants_.size());
  for (const Entrant& entrant : entrants_) {
    result.variants.push_back(
        {.name = name_of(entrant.candidate),
         .outcome = entrant.verdict.outcome,
         .time = entrant.ok() ? std::optional(time_of(entrant)) : std::nullopt,
         .voided_samples = entrant.voided,
         .builds = entrant.verdict.builds});
  }
  result.mark_ties();
}

}  // namespace ksweep
