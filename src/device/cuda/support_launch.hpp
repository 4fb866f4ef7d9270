#pragma once

// What the host and support_kernels.cu agree on.

#ifndef __CUDACC_RTC__
#include "device/tasks.hpp"
#endif

namespace ksweep {

constexpr unsigned task_threads = 256;
constexpr unsigned tasks_per_launch = 40;  // Kernel parameters hold 4 KiB.
constexpr unsigned mailbox_samples = 1024;

// NOLINTBEGIN(modernize-avoid-c-arrays): NVRTC has no <array>.

struct TaskList {
  Task tasks[tasks_per_launch];
  unsigned first_block[tasks_per_launch + 1];
};

/// Host memory that the GPU reads and writes as it runs.
struct Mailbox {
  Bits beat;
  Bits samples_queued;
  unsigned char gave_up_waiting[mailbox_samples];
};

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace ksweep
