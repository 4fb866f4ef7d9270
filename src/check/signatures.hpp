#pragma once

#include "compile/device_code.hpp"
#include "compile/unit.hpp"
#include "model/kernel.hpp"
#include "model/plan.hpp"

namespace ksweep {

/// Holds launches to their compiled functions, as the driver would on a GPU.
class SignatureCheck {
 public:
  /// `architecture` is a number such as 90.
  explicit SignatureCheck(int architecture) : architecture_(architecture) {}

  /// Adds to `warnings` what it could not look at.
  Outcome check(const Program& program, const Launch& launch, const Geometry& geometry,
                const Build& build, Strings& warnings);

 private:
  int architecture_;
  std::map<std::string, std::vector<DeviceCode>> modules_;  // By digest.
};

}  // namespace ksweep
