#include "worker/sampler.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include "worker/verifier.hpp"

namespace ksweep {
namespace {

void on_behalf_of(std::size_t program_index, const std::function<void()>& step) {
  try {
    step();
  } catch (const LaunchFailure& failure) {
    throw ProgramFailure(program_index, failure.outcome());
  }
}

}  // namespace

void Sampler::add(LoadedProgram program, CacheKeeper& keeper) {
  programs_.push_back({std::move(program), &keeper});
  if (std::find(keepers_.begin(), keepers_.end(), &keeper) == keepers_.end())
    keepers_.push_back(&keeper);
  tallies_each_ = std::max(tallies_each_, Inspection::most_tallies(keeper.workspace()));
}

void Sampler::launch(std::size_t program_index, bool is_timed,
                     const std::function<void(const BufferSet&)>& inspect) {
  auto& [program, keeper] = programs_[program_index];
  BufferSet set;
  on_behalf_of(program_index, [&, &program = program, keeper = keeper] {
    if (Layers* loop = is_timed ? keeper->loop() : nullptr) {
      loop->run_timed(program_index, program.plan());
      set = loop->sets().back();
      return;
    }
    set = keeper->before_launch(program_index);
    const auto launches = program.on(set);
    is_timed ? device_->run_timed(program_index, launches) : device_->run(program_index, launches);
  });
  if (inspect) inspect(set);
  keeper->after_launch(program.plan());
}

Inspection Sampler::inspection(std::size_t program_index, const BufferSet& set,
                               Extent extent) const {
  const auto& [program, keeper] = programs_[program_index];
  return {keeper->workspace(), set, extent, program.plan().tolerances};
}

Extent Sampler::extent_for(std::size_t program_index, bool is_careful) const {
  const CacheKeeper& keeper = *programs_[program_index].keeper;
  return {.guards = is_careful ? keeper.guard_size() : near_guard_bytes,
          .inputs = is_careful && !keeper.has_own_neighbours(),
          .outputs = keeper.repeats_itself() ? Extent::Outputs::spots : Extent::Outputs::written};
}

Outcome Sampler::find_damage() const {
  Outcome damage;
  for (const CacheKeeper* keeper : keepers_) {
    const Extent extent = {.guards = keeper->guard_size(),
                           .inputs = !keeper->has_own_neighbours(),
                           .outputs = Extent::Outputs::none};
    Tally* const tallies = tallies_->fresh(tallies_each_);
    std::optional<Inspection> last;
    for (const BufferSet& set : keeper->used_sets())
      last.emplace(keeper->workspace(), set, extent).run(tallies);
    if (last && damage.ok()) damage = last->judge(tallies_->read());
  }
  return damage;
}

std::vector<std::optional<double>> Sampler::collect_times(std::span<const std::size_t> order) {
  if (keepers_[0]->loop() == nullptr) return device_->collect_times();
  std::vector<std::optional<double>> times(order.size());
  for (CacheKeeper* keeper : keepers_) {
    const auto own = keeper->loop()->collect_times();
    auto next = own.begin();
    for (std::size_t turn = 0; turn < order.size(); ++turn) {
      if (programs_[order[turn]].keeper == keeper) times[turn] = *next++;
    }
  }
  return times;
}

Sampler::Batch Sampler::take_batch(std::span<const std::size_t> order, bool is_careful) {
  const bool checks = keepers_[0]->workspace().plan().checks_samples;
  for (CacheKeeper* keeper : keepers_) keeper->begin_batch();
  for (std::size_t i = 0; i < programs_.size(); ++i) {
    if (Layers* loop = programs_[i].keeper->loop())
      on_behalf_of(i, [&] { loop->add(i, programs_[i].program); });
  }
  // Each program adds to tallies of its own. One more set is for the last launch, whose outputs
  // are compared whole.
  Tally* const on_device =
      checks ? tallies_->fresh((programs_.size() + 1) * tallies_each_) : nullptr;
  std::vector<std::optional<Inspection>> inspections(programs_.size() + 1);
  const CacheKeeper* last = nullptr;
  for (std::size_t turn = 0; turn < order.size(); ++turn) {
    const std::size_t i = order[turn];
    const CacheKeeper* keeper = programs_[i].keeper;
    const auto inspect = [&](const BufferSet& set) {
      if (!checks) return;
      Extent extent = extent_for(i, is_careful);
      extent.turn = turn;
      inspections[i].emplace(inspection(i, set, extent)).run(on_device + i * tallies_each_);
      if (turn + 1 < order.size() || inspections.back() || !keeper->repeats_itself()) return;
      extent.outputs = Extent::Outputs::all;
      inspections.back()
          .emplace(inspection(i, set, extent))
          .run(on_device + programs_.size() * tallies_each_);
    };
    if (std::exchange(last, keeper) != keeper && keeper->mode() == CacheMode::warm)
      launch(i, false, inspect);
    launch(i, true, inspect);
  }

  Batch batch{{collect_times(order), std::vector<Outcome>(programs_.size())}};
  if (checks) {
    const std::vector<Tally> tallies = tallies_->read();
    batch.damage = find_damage();
    for (std::size_t i = 0; i < inspections.size(); ++i) {
      Outcome& outcome = batch.outcomes[i < programs_.size() ? i : order.back()];
      if (!inspections[i] || !outcome.ok()) continue;
      const auto own = std::span(tallies).subspan(i * tallies_each_);
      // After one program changed an input, the wrong outputs of the others prove nothing.
      outcome =
          batch.damage.ok() ? inspections[i]->judge(own) : inspections[i]->judge_stray_writes(own);
    }
  }
  for (CacheKeeper* keeper : keepers_) batch.has_drifted |= keeper->found_drift();
  return batch;
}

Sampler::Taken Sampler::take_sound_batch(std::span<const std::size_t> order) {
  constexpr int most_searches = 3;
  Strings warnings;
  for (int searches = 0;;) {
    Batch batch = take_batch(order, false);
    if (batch.has_drifted) continue;
    if (!has_failure(batch.outcomes) && !batch.damage.ok()) {
      const std::string damage = batch.damage.detail;
      batch = take_batch(order, true);
      if (!has_failure(batch.outcomes)) {
        warnings.push_back(fmt::format(
            "{} timed launches found that a variant {}, but not which: it did not happen again",
            weak_check_words, damage.substr(0, damage.find(':'))));
        if (++searches < most_searches) continue;
      }
    }
    return {std::move(batch.times), std::move(batch.outcomes), std::move(warnings)};
  }
}

Sampler::Taken Sampler::sample(std::span<const std::size_t> order) {
  Taken all{.outcomes = std::vector<Outcome>(programs_.size())};
  while (!order.empty() && !has_failure(all.outcomes)) {
    const auto part = order.first(std::min(order.size(), Device::most_samples_at_once));
    const Taken batch = take_sound_batch(part);
    all.times.insert(all.times.end(), batch.times.begin(), batch.times.end());
    all.warnings.insert(all.warnings.end(), batch.warnings.begin(), batch.warnings.end());
    all.outcomes = batch.outcomes;
    order = order.subspan(part.size());
  }
  return all;
}

std::vector<Counters> Sampler::count(const Strings& words) {
  std::vector<bool> has_run(programs_.size());
  return device_->count(words, programs_.size(), [&](std::size_t program_index) {
    auto& [program, keeper] = programs_[program_index];
    keeper->begin_batch();
    // A library sets itself up in its first call.
    if (!has_run[program_index] || keeper->mode() == CacheMode::warm) {
      launch(program_index, false);
      keeper->begin_batch();
    }
    has_run[program_index] = true;
    return program.on(keeper->before_launch(program_index));
  });
}

}  // namespace ksweep
