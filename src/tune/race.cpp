#include "tune/race.hpp"

#include <algorithm>

namespace ksweep {
namespace {

using Entrant = Race::Entrant;

// Rounds in a row in which a variant may get only void samples.
constexpr int most_fruitless_rounds = 8;

// Past a deadline, the winner still gets this long, so that a quick kernel's figure is sound.
constexpr double grace_seconds = 0.01;

// Among fewer, screening saves too little to be worth single samples in the results.
constexpr std::size_t least_to_screen = 13;

// A first launch takes a little longer than later ones, which shows only in a shorter kernel.
constexpr double least_us_for_a_first_sample = 30;

std::vector<const Times*> times_of(const std::vector<Entrant*>& entrants) {
  std::vector<const Times*> times;
  times.reserve(entrants.size());
  for (const Entrant* entrant : entrants) times.push_back(&entrant->times);
  return times;
}

}  // namespace

Estimate Race::time_of(const Entrant& entrant) const {
  if (entrant.is_screened_out) return entrant.screened_time;
  const auto& recorded = entrant.verdict.recorded_time;
  return recorded ? *recorded : estimate_median(entrant.times, rules_.tick_us);
}

std::vector<Entrant*> Race::valid_entrants() {
  std::vector<Entrant*> valid;
  for (Entrant& entrant : entrants_) {
    if (entrant.ok() && !entrant.is_screened_out) valid.push_back(&entrant);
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

bool Race::take(std::span<Entrant* const> entrants, std::span<const std::size_t> counts) {
  std::vector<SampleOrder> orders;
  std::vector<Entrant*> owners;
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    if (counts[i] == 0) continue;
    orders.push_back({&entrants[i]->candidate, counts[i]});
    owners.push_back(entrants[i]);
  }
  const std::vector<Samples> taken = target_->sample(orders);
  bool is_fruitful = false;
  for (std::size_t i = 0; i < taken.size(); ++i) {
    const auto& [outcome, times, voided] = taken[i];
    owners[i]->verdict.outcome = outcome;
    owners[i]->times.insert(owners[i]->times.end(), times.begin(), times.end());
    owners[i]->voided += voided;
    is_fruitful |= !times.empty() || !outcome.ok();
  }
  return is_fruitful;
}

void Race::sample(std::vector<Entrant*> entrants, Sampling sampling, const Deadline& deadline) {
  for (int fruitless_rounds = 0;;) {
    std::erase_if(entrants,
                  [](const Entrant* one) { return !one->ok() || one->verdict.recorded_time; });
    if (deadline.has_passed()) sampling = Sampling::opening;
    const auto wanted = samples_wanted(times_of(entrants), sampling, rules_);
    const auto first =
        std::find_if(wanted.begin(), wanted.end(), [](std::size_t n) { return n > 0; });
    if (first == wanted.end()) return;
    fruitless_rounds = take(entrants, wanted) ? 0 : fruitless_rounds + 1;
    if (fruitless_rounds == most_fruitless_rounds) {
      throw MachineError(
          "the timer gave no sound record of {} in {} rounds; close other profilers, or try "
          "another --timer",
          name_of(entrants[first - wanted.begin()]->candidate).text(), most_fruitless_rounds);
    }
  }
}

std::vector<Entrant*> Race::screened_entrants() {
  std::vector<Entrant*> screened;
  for (Entrant& entrant : entrants_) {
    if (entrant.ok() && entrant.verdict.screen_us) screened.push_back(&entrant);
  }
  return screened;
}

ScreenReader Race::reader_of(const std::vector<Entrant*>& screened) const {
  std::vector<Screened> variants;
  variants.reserve(screened.size());
  for (const Entrant* one : screened) variants.push_back({*one->verdict.screen_us, &one->times});
  return {std::move(variants), target_->screening(), rules_.tick_us};
}

void Race::admit(const std::vector<Entrant*>& entrants) {
  std::vector<std::size_t> counts;
  for (Entrant* one : entrants) {
    const double screen_us = *one->verdict.screen_us;
    one->is_screened_out = false;
    if (target_->screening() == Screening::sample && screen_us > least_us_for_a_first_sample)
      one->times = {screen_us};
    counts.push_back(opening_count(screen_us, rules_) - one->times.size());
  }
  take(entrants, counts);
  sample(entrants, Sampling::opening, deadline_);
}

bool Race::admit_contenders() {
  const std::vector<Entrant*> screened = screened_entrants();
  const Entrant* first = leader();
  std::vector<Entrant*> joining;
  for (const std::size_t i : reader_of(screened).contenders(
           first == nullptr ? std::nullopt
                            : std::optional(typical_time(first->times, rules_.tick_us))))
    joining.push_back(screened[i]);
  for (const std::optional<VariantId>& id : {watched_, baseline_}) {
    Entrant* wanted = find(id);
    if (wanted != nullptr && wanted->ok() && wanted->is_screened_out &&
        std::find(joining.begin(), joining.end(), wanted) == joining.end())
      joining.push_back(wanted);
  }
  if (!joining.empty()) admit(joining);
  return !joining.empty();
}

void Race::estimate_screened_out() {
  const std::vector<Entrant*> screened = screened_entrants();
  if (screened.empty()) return;
  const std::vector<Estimate> times =
      reader_of(screened).estimates(typical_time(leader()->times, rules_.tick_us));
  for (std::size_t i = 0; i < screened.size(); ++i) screened[i]->screened_time = times[i];
}

double Race::rough_us(const Entrant& entrant) const {
  return entrant.is_screened_out ? entrant.screened_time.median : median(entrant.times);
}

std::vector<Entrant*> Race::enter(std::span<const Candidate> candidates) {
  const bool screens = sampling_ == Sampling::race && target_->screening() != Screening::none &&
                       candidates.size() >= least_to_screen;
  std::vector<Verdict> verdicts =
      screens ? target_->screen(candidates) : target_->verify(candidates);
  std::vector<Entrant*> newcomers;
  std::vector<Entrant*> unscreened;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    Entrant& entrant = entrants_.emplace_back(Entrant{candidates[i], std::move(verdicts[i])});
    newcomers.push_back(&entrant);
    if (const auto& recorded = entrant.verdict.recorded_time) entrant.times = {recorded->median};
    entrant.is_screened_out = entrant.verdict.screen_us.has_value();
    if (!entrant.is_screened_out) unscreened.push_back(&entrant);
  }
  sample(unscreened, Sampling::opening, deadline_);
  while (admit_contenders()) {
  }
  estimate_screened_out();
  return newcomers;
}

void Race::confirm(Entrant& winner, Entrant* baseline, ShapeResult& result) {
  const auto finalist = [&](const Entrant& one) {
    return Finalist{name_of(one.candidate), time_of(one), one.times, one.verdict.launches};
  };
  if (!has_finals_) {
    result.winner = finalist(winner);
    if (baseline != nullptr && baseline->ok()) result.baseline = finalist(*baseline);
    return;
  }
  // A kernel with a race or with hidden state can pass once and still be wrong. Certification looks
  // for that, where the target has it.
  const Outcome again =
      target_->certification() ? Outcome() : target_->verify({&winner.candidate, 1})[0].outcome;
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
  sample(finalists, sampling_ == Sampling::full ? Sampling::full : Sampling::finals,
         deadline_.at_least(grace_seconds));
  for (std::size_t i = 0; i < fresh.size(); ++i) originals[i]->verdict = fresh[i].verdict;
  if (!winner.ok()) return;
  result.winner = finalist(fresh.front());
  if (baseline != nullptr && baseline->ok()) result.baseline = finalist(fresh.back());
}

void Race::conclude(ShapeResult& result) {
  result.winner = result.baseline = std::nullopt;
  while (!result.winner) {
    do {
      sample(valid_entrants(), sampling_, deadline_);
    } while (admit_contenders());
    // More samples can change the leader, and the new one then needs its full samples too.
    std::set<Entrant*> studied;
    for (Entrant* watched = find(watched_);
         watched != nullptr && leader() != nullptr && studied.insert(leader()).second;) {
      sample(watched == leader() ? std::vector{watched} : std::vector{watched, leader()},
             Sampling::full, deadline_);
    }
    if (admit_contenders()) continue;
    Entrant* first = leader();
    if (first == nullptr) break;
    confirm(*first, find(baseline_), result);
  }
  estimate_screened_out();

  result.variants.clear();
  result.variants.reserve(entrants_.size());
  for (const Entrant& entrant : entrants_) {
    result.variants.push_back(
        {.name = name_of(entrant.candidate),
         .outcome = entrant.verdict.outcome,
         .time = entrant.ok() ? std::optional(time_of(entrant)) : std::nullopt,
         .voided_samples = entrant.voided,
         .builds = entrant.verdict.builds,
         .screened = entrant.is_screened_out && target_->screening() == Screening::estimate});
  }
  result.mark_ties();
}

}  // namespace ksweep
