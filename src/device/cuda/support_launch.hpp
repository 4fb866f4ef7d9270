#pragma once

// What the host and support_kernels.cu agree on.

#ifndef __CUDACC_RTC__
#include "device/tasks.hpp"
#endif

namespace ksweep {

constexpr unsigned task_threads = 256;
constexpr unsigned tasks_per_launch = 40;  // Kernel parameters hold 4 KiB.
constexpr unsigned mailbox_samples = 1024;
constexpr unsigned neighbour_threads = 256;
constexpr unsigned copies_per_neighbour = 16;

// NOLINTBEGIN(modernize-avoid-c-arrays): NVRTC has no <array>.

struct TaskList {
  Task tasks[tasks_per_launch];
  unsigned first_block[tasks_per_launch + 1];
  bool is_late;  ///< It lets a dependent launch start, and then dawdles.
};

struct NeighbourWork {
  struct Copy {
    Chunk* to;
    const Chunk* from;
    Bits bytes;
  };

  Chunk* streamed;  ///< Zeros.
  Bits streamed_chunks;
  Copy copies[copies_per_neighbour];
  unsigned copy_count;
};

/// Host memory that the GPU reads and writes as it runs.
struct Mailbox {
  Bits beat;
  Bits samples_queued;
  unsigned char gave_up_waiting[mailbox_samples];
};

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace ksweep
