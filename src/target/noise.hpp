#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "results/results.hpp"

namespace ksweep {

/// A GPU's state at one moment.
struct GpuReading {
  unsigned sm_mhz = 0;
  unsigned top_sm_mhz = 0;
  unsigned memory_mhz = 0;
  Strings throttle_reasons{};  ///< Only those that slow a busy GPU: power and heat.
  unsigned other_processes = 0;
};

/// Only ever reads the GPU's settings.
class GpuMonitor {
 public:
  virtual ~GpuMonitor() = default;

  /// The readings since the last call, ending with the latest, which may repeat. Empty when the
  /// GPU cannot be read.
  virtual std::vector<GpuReading> take_readings() = 0;
};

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

}  // namespace ksweep
