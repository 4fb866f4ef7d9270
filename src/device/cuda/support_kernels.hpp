#pragma once

#include "device/cuda/functions.hpp"
#include "device/cuda/heartbeat_relay.hpp"

namespace ksweep {

/// Queues ksweep's own kernels, those of support_kernels.cu, on its stream.
class SupportKernels {
 public:
  SupportKernels(const Gpu& gpu, Functions& functions, HeartbeatRelay& relay, const Module& module);

  /// See TaskList for `is_late`.
  void apply(std::span<const Task> tasks, Tally* tallies, bool is_late = false);
  void post_beat(std::size_t program_index, bool running);

  /// Marks the start of a batch's `number`-th sample, from 1. With a `ticket`, it holds the stream
  /// until the host has written that to the mailbox.
  void begin_sample(std::size_t program_index, std::int64_t number, Bits ticket);

  /// Reads `zeros`, and then does the copies.
  void neighbour(std::span<unsigned char> zeros, std::span<const Task> copies);

  /// Appends the GPU's time in ns to a log, whose first word is its length.
  void stamp(Bits* log);

  void read_zeros(unsigned char* zeros, std::uint64_t bytes);
  void poison_shared_memory();

  /// A kernel that lasts this many cycles longer than an empty one.
  void spin(std::int64_t cycles);

 private:
  CUfunction find_own(const Module& module, const std::string& name) const;

  template <typename... Arguments>
  void launch(CUfunction kernel, std::int64_t blocks, std::int64_t threads, Arguments... arguments);

  const Gpu* gpu_;
  Functions* functions_;
  HeartbeatRelay* relay_;
  CUfunction tasks_;
  CUfunction read_;
  CUfunction post_;
  CUfunction begin_sample_;
  CUfunction spin_;
  CUfunction poison_shared_;
  CUfunction neighbour_;
  CUfunction stamp_;
};

}  // namespace ksweep
