#pragma once

#include "model/plan.hpp"

namespace ksweep {

/// A launch with its function looked up, and its arguments laid out as C lays them out: each
/// member is aligned to its size.
class BoundLaunch {
 public:
  BoundLaunch(const LaunchPlan& plan, void* function);

  const LaunchPlan& plan() const { return *plan_; }
  void* function() const { return function_; }

  /// Where the value of `plan().arguments[position]` goes.
  void* member(std::size_t position);

  /// A pointer to each argument, as launches take them.
  std::vector<void*> arguments();

 private:
  struct alignas(tensor_map_bytes) Line {
    std::array<unsigned char, tensor_map_bytes> bytes;
  };

  const LaunchPlan* plan_;
  void* function_;
  std::vector<std::size_t> offsets_;
  std::vector<Line> storage_;
};

/// The size of each argument, a struct's with its padding.
std::vector<std::size_t> argument_sizes(const LaunchPlan& launch);

/// How the sizes of a launch's arguments differ from a kernel's, if they do.
std::optional<std::string> argument_mismatch(const std::vector<std::size_t>& given,
                                             const std::vector<std::size_t>& taken);

}  // namespace ksweep
