#include "worker/sampler.hpp"

#include <set>

#include "worker/verifier.hpp"

namespace ksweep {

void Sampler::launch(std::size_t subject, bool is_timed) {
  auto& [program, keeper] = subjects_[subject];
  try {
    const auto launches = program.on(keeper->before_launch());
    is_timed ? device_->run_timed(subject, launches) : device_->run(subject, launches);
  } catch (const LaunchFailure& failure) {
    throw ProgramFailure(subject, {Status::launch_error, failure.what()});
  }
  keeper->after_launch();
}

std::optional<std::vector<std::optional<double>>> Sampler::time_batch(
    std::span<const std::size_t> order) {
  std::set<CacheKeeper*> keepers;
  for (const Subject& subject : subjects_) {
    if (keepers.insert(subject.keeper).second) subject.keeper->begin_batch();
  }
  const CacheKeeper* last = nullptr;
  for (const std::size_t subject : order) {
    const CacheKeeper* keeper = subjects_[subject].keeper;
    if (std::exchange(last, keeper) != keeper && keeper->mode() == CacheMode::warm)
      launch(subject, false);
    launch(subject, true);
  }
  auto times = device_->collect_times();
  bool has_drifted = false;
  for (CacheKeeper* keeper : keepers) has_drifted |= keeper->found_drift();
  return has_drifted ? std::nullopt : std::optional(std::move(times));
}

std::vector<std::optional<double>> Sampler::sample(std::span<const std::size_t> order) {
  std::vector<std::optional<double>> times;
  while (!order.empty()) {
    const auto batch = order.first(std::min(order.size(), Device::most_samples_at_once));
    const auto batch_times = time_batch(batch);
    if (!batch_times) continue;
    times.insert(times.end(), batch_times->begin(), batch_times->end());
    order = order.subspan(batch.size());
  }
  return times;
}

std::vector<Counters> Sampler::count(const Strings& words) {
  std::vector<bool> has_run(subjects_.size());
  return device_->count(words, subjects_.size(), [&](std::size_t subject) {
    auto& [program, keeper] = subjects_[subject];
    keeper->begin_batch();
    // A library sets itself up in its first call.
    if (!has_run[subject] || keeper->mode() == CacheMode::warm) {
      launch(subject, false);
      keeper->begin_batch();
    }
    has_run[subject] = true;
    return program.on(keeper->before_launch());
  });
}

}  // namespace ksweep
