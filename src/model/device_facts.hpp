#pragma once

#include <cstdint>

#include "expr/value.hpp"

namespace ksweep {

/// What expressions may ask about the device.
struct DeviceFacts {
  std::int64_t sm_count = 0;
  std::int64_t arch = 0;
  std::int64_t max_smem = 0;
  std::int64_t l2_bytes = 0;

  Bindings bindings() const {
    return {{"device.sm_count", sm_count},
            {"device.arch", arch},
            {"device.max_smem", max_smem},
            {"device.l2_bytes", l2_bytes}};
  }
};

}  // namespace ksweep
