#pragma once

#include <atomic>
#include <cstdint>

namespace ksweep {

/// What the device is doing, in one word that the GPU or the CPU can post and the watchdog reads.
struct Beat {
  static constexpr std::uint64_t nobody = (1U << 24) - 1;

  std::uint64_t program_index : 24 =
      nobody;                     ///< The position, in the request, of the last program run.
  std::uint64_t running : 1 = 0;  ///< Its own code is running, and not ksweep's.
  std::uint64_t count : 39 = 0;   ///< Tells one launch from the next.
};

/// Lives in memory that the worker shares with its parent, so it outlasts a crash.
using Heartbeat = std::atomic<Beat>;

static_assert(Heartbeat::is_always_lock_free);

}  // namespace ksweep
