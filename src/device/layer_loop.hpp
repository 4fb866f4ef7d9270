#pragma once

#include <optional>

#include "device/bound_launch.hpp"
#include "device/tasks.hpp"

namespace ksweep {

/// The share of L2 that ksweep's own neighbour streams: 24 MiB of an H100's 50.
inline constexpr double neighbour_share_of_l2 = 0.48;

using Launches = std::vector<BoundLaunch>;

/// What runs ahead of the variant in one layer.
struct Neighbour {
  std::vector<Task> hot_writes{};  ///< Copies.
  Launches launches{};  ///< Where there are none, ksweep's own kernel streams other memory.
};

/// Runs variants as an engine does: in a graph of layers, each after its neighbour.
class LayerLoop {
 public:
  virtual ~LayerLoop() = default;

  /// Takes a variant's launches in each layer, and returns its number. Throws LaunchFailure.
  virtual std::size_t add(std::size_t program_index, std::vector<Launches> by_layer) = 0;

  /// Queues one sample of the variant with that number.
  virtual void run_timed(std::size_t program_index, std::size_t number) = 0;

  /// For each sample since the last call, the µs that its variant added to a layer.
  virtual std::vector<std::optional<double>> collect_times() = 0;
};

}  // namespace ksweep
