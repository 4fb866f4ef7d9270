#pragma once

#include "device/cuda/l2_control.hpp"

namespace ksweep {

/// What a loop needs of its device.
struct LoopServices {
  Gpu* gpu;
  SupportKernels* support;
  L2Control* l2;
  /// Queues launches on the GPU's stream. Throws LaunchFailure.
  std::function<void(std::span<BoundLaunch>)> launch;
  /// Waits for the GPU, with the heartbeat on that program: a launcher can crash on the host.
  std::function<void(std::size_t program_index)> blame;
  /// Queues the copies of what Python functions have returned.
  std::function<void()> copy_returned;
};

/// A sample is one launch of a CUDA graph, which reads the GPU's clock before and after its timed
/// layers. The same graph without the variant gives the time to subtract.
std::unique_ptr<LayerLoop> make_graph_loop(LoopServices services, std::vector<Neighbour> neighbours,
                                           std::size_t untimed);

}  // namespace ksweep
