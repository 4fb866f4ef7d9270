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

  void launch(CUfunction function, const Geometry& geometry, void** arguments,
              CUstream stream) const;

 private:
  void check_arguments(CUfunction function, const LaunchPlan& launch) const;
  int attribute(CUfunction function, CUfunction_attribute which) const;

  const Driver* driver_;
  std::map<std::string, CUmodule> modules_;
  std::set<CUfunction> pinning_;
};

}  // namespace ksweep
