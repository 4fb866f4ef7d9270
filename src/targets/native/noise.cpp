#include "targets/native/noise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "support/stopwatch.hpp"

namespace ksweep {
namespace {

constexpr double at_speed = 0.95;
constexpr int most_warm_up_steps = 60;
constexpr int steps_to_call_it_level = 6;
constexpr int most_rests = 20;

// A kernel that itself runs into the power limit is throttled every time.
constexpr int most_redos_per_batch = 2;
constexpr int most_redos_per_shape = 4;

}  // namespace

std::vector<GpuReading> NoiseGuard::take_readings() {
  std::vector<GpuReading> readings = monitor_->take_readings();
  if (readings.empty()) return readings;
  if (!record_) record_ = Noise{.unknown = readings[0].unknown};
  for (const GpuReading& reading : readings) {
    std::erase_if(record_->unknown,
                  [&](const std::string& key) { return !reading.unknown.contains(key); });
    record_->graphics_processes = std::max(record_->graphics_processes, reading.graphics_processes);
    record_->other_processes = std::max(record_->other_processes, reading.other_processes);
  }
  return readings;
}

std::optional<GpuReading> NoiseGuard::latest() {
  const std::vector<GpuReading> readings = take_readings();
  return readings.empty() ? std::nullopt : std::optional(readings.back());
}

// Many cards never reach their top clock, so the goal becomes the clock at which the rise ends.
void NoiseGuard::bring_to_speed() {
  std::optional<GpuReading> reading = latest();
  const auto is_slow = [&] {
    if (!reading || reading->unknown.contains("sm_mhz")) return false;
    const unsigned top_mhz = reading->top_sm_mhz > 0 ? reading->top_sm_mhz : UINT_MAX;
    return reading->throttle_reasons.empty() &&
           reading->sm_mhz < at_speed * working_mhz_.value_or(top_mhz);
  };
  if (!is_slow()) return;
  const Stopwatch warming;
  unsigned highest = 0;
  int level_steps = 0;
  for (int step = 0; step < most_warm_up_steps && is_slow(); ++step) {
    actions_.keep_busy();
    reading = latest();
    level_steps = reading && reading->sm_mhz > highest ? 0 : level_steps + 1;
    if (reading) highest = std::max(highest, reading->sm_mhz);
    if (level_steps == steps_to_call_it_level) working_mhz_ = highest;
  }
  record_->warm_up_seconds += warming.seconds();
}

void NoiseGuard::wait_out_throttling() {
  for (int rest = 0; rest < most_rests; ++rest) {
    const auto reading = latest();
    if (!reading || reading->throttle_reasons.empty()) return;
    actions_.rest();
  }
}

void NoiseGuard::note_clocks(const GpuReading& reading) {
  Noise& noise = *record_;
  if (!reading.unknown.contains("memory_mhz")) noise.memory_mhz = reading.memory_mhz;
  if (reading.unknown.contains("sm_mhz")) return;
  noise.least_sm_mhz =
      noise.least_sm_mhz == 0 ? reading.sm_mhz : std::min(noise.least_sm_mhz, reading.sm_mhz);
  noise.most_sm_mhz = std::max(noise.most_sm_mhz, reading.sm_mhz);
}

void NoiseGuard::guard(std::size_t samples, const std::function<void()>& take_samples) {
  has_sampled_ = true;
  for (int attempt = 0;; ++attempt) {
    bring_to_speed();
    take_samples();
    const std::vector<GpuReading> readings = take_readings();
    if (readings.empty()) return;
    bool was_throttled = false;
    for (const GpuReading& reading : readings) {
      record_->throttle_reasons.insert(reading.throttle_reasons.begin(),
                                       reading.throttle_reasons.end());
      was_throttled |= !reading.throttle_reasons.empty();
    }
    if (!was_throttled || attempt == most_redos_per_batch || redos_ == most_redos_per_shape) {
      for (const GpuReading& reading : readings) note_clocks(reading);
      record_->throttled_samples += was_throttled ? samples : 0;
      return;
    }
    ++redos_;
    record_->redone_samples += samples;
    wait_out_throttling();
  }
}

std::optional<Noise> NoiseGuard::take_record(Strings& warnings) {
  redos_ = 0;
  if (std::exchange(has_sampled_, false) && !record_) {
    warnings.emplace_back(
        "NVML cannot be read, so throttling and other users of the GPU go unseen");
  }
  if (record_ && record_->throttled_samples > 0) {
    warnings.push_back(
        fmt::format("the GPU stayed throttled ({}), so some samples were taken at a lower clock",
                    fmt::join(record_->throttle_reasons, ", ")));
  }
  if (record_ && record_->other_processes > 0) {
    warnings.emplace_back(
        "the GPU is shared with another process, which can disturb times; see nvidia-smi");
  }
  if (record_ && record_->graphics_processes > 0) warnings.emplace_back(graphics_warning);
  if (const std::string unseen = record_ ? unseen_warning(record_->unknown) : ""; !unseen.empty())
    warnings.push_back(unseen);
  return std::exchange(record_, std::nullopt);
}

std::string unseen_warning(const std::set<std::string>& unknown) {
  Strings unseen;
  if (unknown.contains("sm_mhz")) unseen.emplace_back("its clock");
  if (unknown.contains("throttle_reasons")) unseen.emplace_back("throttling");
  if (unknown.contains("other_processes")) unseen.emplace_back("other users");
  if (unseen.empty()) return "";
  return fmt::format(
      "NVML does not report {} for this GPU, as under WSL or MIG, so times may be disturbed unseen",
      join(unseen, " or "));
}

}  // namespace ksweep
