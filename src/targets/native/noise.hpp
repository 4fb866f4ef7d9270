#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "device/monitor.hpp"
#include "model/results.hpp"

namespace ksweep {

/// Keeps a slow or throttled GPU out of the samples, and notes what it saw.
class NoiseGuard {
 public:
  struct Actions {
    std::function<void()> keep_busy;  ///< Each takes some tens of milliseconds.
    std::function<void()> rest;
  };

  NoiseGuard(std::unique_ptr<GpuMonitor> monitor, Actions actions)
      : monitor_(std::move(monitor)), actions_(std::move(actions)) {}

  /// Calls `take_samples` once the GPU is at speed, and again while it was throttled meanwhile, a
  /// bounded number of times. The last call's samples are the ones to keep.
  void guard(std::size_t samples, const std::function<void()>& take_samples);

  /// What was seen since the last call; nothing when the GPU cannot be read.
  std::optional<Noise> take_record(Strings& warnings);

 private:
  std::vector<GpuReading> take_readings();
  std::optional<GpuReading> latest();
  void bring_to_speed();
  void wait_out_throttling();
  void note_clocks(const GpuReading& reading);

  std::unique_ptr<GpuMonitor> monitor_;
  Actions actions_;
  std::optional<unsigned> working_mhz_;
  std::optional<Noise> record_;
  bool has_sampled_ = false;
  int redos_ = 0;
};

inline constexpr const char* graphics_warning =
    "the GPU also draws graphics, such as a desktop, which can disturb times; keep the screen "
    "still";

/// Says what cannot be watched, from GpuReading::unknown. Empty when that is nothing that matters.
std::string unseen_warning(const std::set<std::string>& unknown);

}  // namespace ksweep
