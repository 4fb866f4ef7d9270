#include "tune/shape_tuner.hpp"

#include <algorithm>
#include <map>

#include "expr/print.hpp"
#include "model/plan_buffers.hpp"
#include "search/search.hpp"
#include "space/baseline.hpp"
#include "support/digest.hpp"
#include "support/signals.hpp"

namespace ksweep {
namespace {

// Past this, the count of untried variants takes no account of `require`.
constexpr std::uint64_t most_combinations_counted = 20'000;

// The share of a shape's time that goes to trying new variants. The rest goes to racing them.
constexpr double share_for_searching = 0.8;

std::size_t warm_up_size(std::size_t budget) { return std::clamp<std::size_t>(budget / 6, 4, 48); }

// Small batches let the model learn sooner and the clock be read often; large ones compile in
// parallel. It does not follow the machine's cores, so that a seed repeats its order anywhere.
std::size_t batch_size(const TuneOptions& options, std::size_t budget, std::size_t tried) {
  const std::size_t usual = std::clamp<std::size_t>(budget / 10, 4, 8);
  if (!options.time_limit_seconds) {
    if (options.strategy != Strategy::model) return 256;
    if (tried == 0) return std::max(warm_up_size(budget), 2 * usual) - usual;
  }
  return std::clamp<std::size_t>(tried / 25, usual, 64);
}

// From the shape itself, so that its order does not depend on which shapes came before.
std::uint64_t seed_at(const Shape& shape, std::uint64_t seed) {
  return std::stoull(Digest().add(describe(shape)).add(std::to_string(seed)).hex().substr(0, 16),
                     nullptr, 16);
}

}  // namespace

ShapeTuner::ShapeTuner(const Space& space, const Shape& shape, Target& target,
                       const TuneOptions& options, TimeLedger& ledger)
    : space_(&space),
      shape_(&shape),
      target_(&target),
      options_(&options),
      ledger_(&ledger),
      scope_(shape_scope(shape, target.facts())),
      constraints_(space, scope_),
      baseline_(baseline_at(space, shape, target.facts())) {}

std::vector<Candidate> ShapeTuner::candidates(std::span<const VariantId> ids) const {
  std::vector<Candidate> all;
  all.reserve(ids.size());
  for (const VariantId id : ids) all.push_back(space_->candidate(id));
  return all;
}

double ShapeTuner::announce() {
  std::vector<VariantId> ids;
  if (!options_->searches()) {
    ids = constraints_.enumerate();
    if (ids.empty()) return 0;
  } else if (baseline_ && constraints_.allows(*baseline_)) {
    ids = {*baseline_};
  }
  target_->expect(space_->kernel(), *shape_, candidates(ids));
  return total_bytes(plan_buffers(space_->kernel(), scope_));
}

bool ShapeTuner::prepare(ShapeResult& result) {
  const Kernel& kernel = space_->kernel();
  Preparation preparation = target_->prepare(kernel, *shape_);
  result.skipped = std::move(preparation.skipped);
  result.warnings = std::move(preparation.warnings);
  if (result.skipped) return false;
  scope_.set_all(preparation.yields);
  if (kernel.work_bytes) result.work_bytes = kernel.work_bytes->number(scope_);
  if (kernel.work_flops) result.work_flops = kernel.work_flops->number(scope_);
  return true;
}

std::optional<VariantId> ShapeTuner::watched() const {
  const auto name = options_->watched ? options_->watched(*shape_) : std::nullopt;
  return name ? space_->find(*name) : std::nullopt;
}

Race ShapeTuner::new_race(const Deadline& deadline) const {
  const bool samples_all =
      options_->strategy == Strategy::exhaustive || options_->fixed_samples > 0;
  std::size_t most_samples = target_->most_samples();
  if (most_samples == 0 || (options_->most_samples > 0 && options_->most_samples < most_samples))
    most_samples = options_->most_samples;
  Race race(*target_, samples_all ? Sampling::full : Sampling::race,
            {target_->environment().tick_us, options_->fixed_samples, most_samples}, deadline,
            baseline_);
  if (options_->most_samples > 0) race.skip_finals();
  race.watch(watched());
  return race;
}

void ShapeTuner::note_observations(ShapeResult& result) {
  const auto [warnings, noise] = target_->take_observations();
  for (const std::string& warning : warnings) {
    if (std::count(result.warnings.begin(), result.warnings.end(), warning) == 0) {
      result.warnings.push_back(warning);
    }
  }
  if (noise) result.noise = result.noise ? result.noise->joined(*noise) : noise;
}

// Puts the excluded variants among the tried ones, all in the config's order.
void ShapeTuner::list_excluded(std::span<const VariantId> tried_ids, ShapeResult& result) {
  if (space_->listed() != nullptr || result.variants.size() == space_->size()) return;
  std::map<const Formula*, std::string> details;
  std::vector<VariantResult> tried = std::exchange(result.variants, {});
  result.variants.reserve(space_->size());
  auto next = tried.begin();
  for (VariantId id = 0; id < space_->size(); ++id) {
    if (const Formula* unmet = constraints_.first_unmet(id)) {
      if (!details.contains(unmet)) details[unmet] = "requires " + to_text(unmet->expr);
      result.variants.push_back(
          {name_of(space_->candidate(id)), {Status::excluded, details[unmet]}});
    } else if (std::binary_search(tried_ids.begin(), tried_ids.end(), id)) {
      result.variants.push_back(std::move(*next++));
    }
  }
}

ShapeResult ShapeTuner::race_among(std::span<const VariantId> ids) {
  ShapeResult result{*shape_};
  if (ids.empty() || !prepare(result)) return result;
  Race race = new_race(Deadline());
  race.enter(candidates(ids));
  race.conclude(result);
  note_observations(result);
  return result;
}

bool ShapeTuner::is_always_tried(VariantId id) const { return id == baseline_ || id == watched(); }

ShapeResult ShapeTuner::try_all(const std::set<VariantId>& skipped) {
  const std::vector<VariantId> allowed = constraints_.enumerate();
  std::vector<VariantId> ids = allowed;
  std::erase_if(ids, [&](VariantId id) { return skipped.contains(id) && !is_always_tried(id); });
  ShapeResult result = race_among(ids);
  if (result.skipped) return result;
  if (!result.winner && ids.size() < allowed.size()) return try_all();
  result.untried = allowed.size() - ids.size();
  list_excluded(ids, result);
  return result;
}

ShapeResult ShapeTuner::try_allowed() { return race_among(constraints_.enumerate()); }

ShapeResult ShapeTuner::try_only(std::set<VariantId> wanted) {
  if (baseline_) wanted.insert(*baseline_);
  std::vector<VariantId> ids;
  std::copy_if(wanted.begin(), wanted.end(), std::back_inserter(ids),
               [&](VariantId id) { return constraints_.allows(id); });
  ShapeResult result = race_among(ids);
  if (!result.skipped) count_untried(result);
  return result;
}

void ShapeTuner::count_untried(ShapeResult& result) {
  const bool can_count = space_->listable() <= most_combinations_counted;
  result.untried =
      (can_count ? constraints_.enumerate().size() : space_->listable()) - result.variants.size();
}

ShapeResult ShapeTuner::search(std::span<const VariantId> seeds, std::size_t budget,
                               const Deadline& deadline) {
  const std::uint64_t seed = seed_at(*shape_, options_->seed);
  const auto search = options_->strategy == Strategy::model
                          ? make_model_search(*space_, constraints_, warm_up_size(budget), seed)
                          : make_random_search(*space_, constraints_, seed);
  std::size_t claimed = 0;
  const auto next_batch = [&](std::vector<VariantId> ids) {
    const auto phase = ledger_->phase("choosing variants");
    const std::size_t wanted = std::min(batch_size(*options_, budget, claimed), budget - claimed);
    if (ids.size() < wanted) {
      for (const VariantId id : search->propose(wanted - ids.size())) ids.push_back(id);
    }
    claimed += ids.size();
    std::vector<Candidate> batch = candidates(ids);
    target_->expect(space_->kernel(), *shape_, batch);
    return batch;
  };

  std::vector<VariantId> openers;
  const auto open_with = [&](VariantId id) {
    if (openers.size() < budget && constraints_.allows(id) && search->claim(id))
      openers.push_back(id);
  };
  if (const auto pick = watched()) open_with(*pick);
  if (baseline_) open_with(*baseline_);
  for (const VariantId id : seeds) open_with(id);
  std::vector<Candidate> batch = next_batch(openers);

  ShapeResult result{*shape_};
  if (batch.empty()) {
    result.warnings.emplace_back("the search found no variant that meets \"require\"");
  } else {
    if (!prepare(result)) return result;
    Race race = new_race(deadline);
    const Deadline search_ends = deadline.share(share_for_searching);
    while (!batch.empty()) {
      throw_if_interrupted();
      // One batch ahead, so that it compiles while this one is measured.
      std::vector<Candidate> following =
          search_ends.has_passed() ? std::vector<Candidate>() : next_batch({});
      for (const Race::Entrant* entrant : race.enter(batch)) {
        search->observe(entrant->candidate.id,
                        entrant->ok() ? std::optional(race.rough_us(*entrant)) : std::nullopt);
      }
      batch = deadline.has_passed() ? std::vector<Candidate>() : std::move(following);
    }
    race.conclude(result);
    note_observations(result);
  }
  count_untried(result);
  return result;
}

bool ShapeTuner::rematch(std::vector<VariantId> entering, const Deadline& deadline,
                         ShapeResult& result) {
  ShapeResult again{*shape_};
  if (!prepare(again)) return false;
  const auto id_of = [&](const VariantName& name) { return space_->find(name).value(); };
  std::map<VariantId, std::size_t> positions;
  for (std::size_t i = 0; i < result.variants.size(); ++i)
    positions[id_of(result.variants[i].name)] = i;
  for (const auto* finalist : {&result.winner, &result.baseline}) {
    if (*finalist && std::count(entering.begin(), entering.end(), id_of((*finalist)->name)) == 0)
      entering.push_back(id_of((*finalist)->name));
  }

  // Times from the first visit were not interleaved with these, so whichever of them looks faster
  // than the new winner has to show it again.
  Race race = new_race(deadline);
  while (!entering.empty()) {
    race.enter(candidates(entering));
    race.conclude(again);
    for (VariantResult variant : again.variants) {
      const auto [place, is_new] =
          positions.try_emplace(id_of(variant.name), result.variants.size());
      VariantResult& earlier =
          is_new ? result.variants.emplace_back() : result.variants[place->second];
      if (variant.time) {
        variant.certified = earlier.certified;
        variant.has_hazard = earlier.has_hazard;
        variant.checked_launches = earlier.checked_launches;
      }
      earlier = std::move(variant);
    }
    const double leading_us =
        again.winner ? result.variants[positions.at(id_of(again.winner->name))].time->median
                     : std::numeric_limits<double>::infinity();
    entering.clear();
    for (const VariantResult& variant : result.variants) {
      if (variant.time && variant.time->median < leading_us)
        entering.push_back(id_of(variant.name));
    }
  }
  result.winner = again.winner;
  result.baseline = again.baseline;
  result.work_bytes = again.work_bytes;
  result.work_flops = again.work_flops;
  result.mark_ties();
  note_observations(result);
  return true;
}

bool ShapeTuner::challenge(std::span<const VariantId> wanted, std::size_t most,
                           const Deadline& deadline, ShapeResult& result) {
  std::set<VariantId> tried;
  for (const VariantResult& variant : result.variants)
    tried.insert(space_->find(variant.name).value());
  std::vector<VariantId> entering;
  for (const VariantId id : wanted) {
    if (entering.size() < most && constraints_.allows(id) && tried.insert(id).second)
      entering.push_back(id);
  }
  if (entering.empty() || !rematch(entering, deadline, result)) return false;
  result.untried -= entering.size();
  return true;
}

void ShapeTuner::replace_winner(const Deadline& deadline, ShapeResult& result) {
  // The race dropped them as soon as they could not beat the old winner, so their order is rough.
  constexpr double near = 1.1;
  const VariantResult* next = result.fastest();
  if (next == nullptr) return result.mark_ties();
  std::vector<VariantId> entering;
  for (const VariantResult& variant : result.variants) {
    if (variant.time && variant.time->median <= near * next->time->median)
      entering.push_back(space_->find(variant.name).value());
  }
  rematch(entering, deadline, result);
}

}  // namespace ksweep
