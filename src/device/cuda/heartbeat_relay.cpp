#include "device/cuda/heartbeat_relay.hpp"

#include <utility>

namespace ksweep {

HeartbeatRelay::HeartbeatRelay(const Gpu& gpu, Heartbeat& heartbeat) : heartbeat_(&heartbeat) {
  void* pinned = nullptr;
  gpu.driver().check(
      gpu.driver().cuMemHostAlloc(&pinned, sizeof(Mailbox), CU_MEMHOSTALLOC_DEVICEMAP),
      "pinning host memory");
  mailbox_ = new (pinned) Mailbox{};
  thread_ = std::jthread([this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(5)))
      relay();
  });
}

Bits HeartbeatRelay::next_beat(std::size_t program_index, bool running) {
  return std::bit_cast<Bits>(Beat{program_index, running, ++beats_});
}

void HeartbeatRelay::post_from_host(std::size_t program_index, bool running) {
  heartbeat_->store({program_index, running, ++beats_});
}

void HeartbeatRelay::relay() {
  const std::lock_guard lock(mutex_);
  const Bits beat = std::atomic_ref(mailbox_->beat).load();
  if (beat != std::exchange(relayed_, beat)) heartbeat_->store(std::bit_cast<Beat>(beat));
}

}  // namespace ksweep
