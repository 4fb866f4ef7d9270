#include "worker/sampler.hpp"

#include <set>

#include "worker/verifier.hpp"

namespace ksweep {

void Sampler::launch(std::size_t program_index, bool is_timed) {
  auto& [program, keeper] = programs_[program_index];
  try {
    const auto launches = program.on(keeper->before_launch());
    is_timed ? device_->run_timed(program_index, launches) : device_->run(program_index, launches);
  } catch (const LaunchFailure& failure) {
    throw ProgramFailure(program_index, {Status::launch_error, failure.what()});
  }
  keeper->after_launch();
}

std::optional<std::vector<std::optional<double>>> Sampler::time_batch(
    std::span<const std::size_t> order) {
  std::set<CacheKeeper*> keepers;
  for (const Sampled& sampled : programs_) {
    if (keepers.insert(sampled.keeper).second) sampled.keeper->begin_batch();
  }
  const CacheKeeper* last = nullptr;
  for (const std::size_t program_index : order) {
    const CacheKeeper* keeper = programs_[program_index].keeper;
    if (std::exchange(last, keeper) != keeper && keeper->mode() == CacheMode::warm)
      launch(program_index, false);
    launch(program_index, true);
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
    return program.on(keeper->before_launch());
  });
}

}  // namespace ksweep
