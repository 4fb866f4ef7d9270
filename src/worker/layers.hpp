#pragma once

#include "worker/loader.hpp"
#include "worker/workspace.hpp"

namespace ksweep {

/// Runs programs between their neighbours, for the `layer` mode. Each layer has a set of buffers.
class Layers {
 public:
  /// How many sets a workspace needs, of this size each.
  static std::size_t sets_wanted(const DeviceFacts& device, std::uint64_t set_bytes);

  Layers(Workspace& workspace, Loader& loader, const DeviceFacts& device,
         std::vector<BufferSet> sets);

  /// For a launch on its own: writes the hot buffers, and runs the config's neighbours.
  void run_neighbours(std::size_t program_index, const BufferSet& set);

  /// False on the host, where launches cost nothing, so that one layer tells as much as a loop.
  bool is_loop() const { return sets_.size() > 1; }

  /// Builds the program's loop, if it has none yet. The device must be idle. Throws LaunchFailure.
  void add(std::size_t program_index, LoadedProgram& program);

  /// Queues one sample of a program that was added. It runs on all the sets.
  void run_timed(std::size_t program_index, const ProgramPlan& program);
  std::vector<std::optional<double>> collect_times() { return loop_->collect_times(); }

  const std::vector<BufferSet>& sets() const { return sets_; }

 private:
  Task hot_write(std::size_t buffer, const BufferSet& set) const;
  Neighbour neighbour_on(std::size_t program_index, const BufferSet& set);
  void make_loop(std::size_t program_index, LoadedProgram& program);
  std::size_t add_to_loop(std::size_t program_index, LoadedProgram& program);
  Bits checksum() const;

  Workspace* workspace_;
  Loader* loader_;
  std::vector<BufferSet> sets_;
  const Layout* own_layout_;  // The last set's: the others have room for what they share of it.
  std::size_t untimed_;       // The first layers.
  std::unique_ptr<LayerLoop> loop_;
  std::map<std::string, std::size_t> numbers_;  // In the loop, by what a program launches.
};

}  // namespace ksweep
