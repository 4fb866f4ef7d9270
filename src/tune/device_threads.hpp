#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "model/target.hpp"

namespace ksweep {

/// Runs a sweep's steps on all of its devices at once, a thread each. A step holds the one lock,
/// and gives it up only around work on its device.
class DeviceThreads {
 public:
  using Lock = std::unique_lock<std::mutex>;

  DeviceThreads(DeviceSlot first, std::span<const DeviceSlot> others);

  std::size_t size() const { return slots_.size(); }
  const DeviceSlot& operator[](std::size_t slot) const { return slots_[slot]; }

  /// Repeats `step` for each device until it returns false. An exception stops all, and is
  /// rethrown.
  void run(const std::function<bool(std::size_t slot, Lock&)>& step);

 private:
  std::vector<DeviceSlot> slots_;
  std::mutex mutex_;
};

template <typename Work>
auto unlocked(DeviceThreads::Lock& lock, Work work) {
  const auto relock = [](DeviceThreads::Lock* held) { held->lock(); };
  lock.unlock();
  const std::unique_ptr<DeviceThreads::Lock, decltype(relock)> guard(&lock, relock);
  return work();
}

}  // namespace ksweep
