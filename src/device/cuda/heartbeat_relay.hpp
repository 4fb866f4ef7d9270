#pragma once

#include <mutex>
#include <thread>

#include "device/cuda/gpu.hpp"
#include "device/cuda/support_launch.hpp"

namespace ksweep {

/// Carries the beats that the GPU posts in its mailbox to the watchdog's heartbeat. They are posted
/// in stream order, so the last one names the kernel that hung or crashed.
class HeartbeatRelay {
 public:
  /// The GPU must be open.
  HeartbeatRelay(const Gpu& gpu, Heartbeat& heartbeat);

  Mailbox* mailbox() const { return mailbox_; }

  /// The encoded heartbeat that a marker kernel is to write.
  Bits next_beat(std::size_t program_index, bool running);

  /// Posts a beat without a kernel.
  void post_from_host(std::size_t program_index, bool running);

  /// A thread also does this every few milliseconds.
  void relay();

 private:
  Heartbeat* heartbeat_;
  Mailbox* mailbox_ = nullptr;
  Bits beats_ = 0;
  std::mutex mutex_;
  Bits relayed_ = 0;
  std::jthread thread_;
};

}  // namespace ksweep
