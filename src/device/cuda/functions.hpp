#pragma once

#include <map>
#include <set>

#include "device/cuda/driver.hpp"
#include "device/device.hpp"

namespace ksweep {

/// Loads modules and launches their kernels. Each call throws LaunchFailure or DeviceFault.
class Functions {
 public:
  explicit Functions(const Driver& driver) : driver_(&driver) {}

  CUfunction find(const Module& module, const std::string& symbol);

  /// Also proves that the launch's arguments fit the kernel, and grants its shared memory.
  CUfunction find_for(const Module& module, const LaunchPlan& launch);

  bool may_pin_l2(CUfunction function) const { return pinning_.contains(function); }
  void allow_shared_memory(CUfunction function, std::int64_t bytes) const;

  void launch(CUfunction function, const Geometry& geometry, void** arguments, CUstream stream,
              LaunchAttributes attributes = {}) const;

 private:
  /// What the driver has said of a kernel. It is asked once, as plans come by the thousand.
  struct Known {
    CUfunction function;
    int most_threads;
    std::vector<std::size_t> argument_sizes;
  };

  std::vector<std::size_t> taken_sizes(CUfunction function, std::size_t given) const;
  int attribute(CUfunction function, CUfunction_attribute which) const;

  const Driver* driver_;
  std::map<std::string, CUmodule> modules_;
  std::set<CUfunction> pinning_;
  std::map<std::pair<std::string, std::string>, Known> known_;  // By module and symbol.
};

}  // namespace ksweep
