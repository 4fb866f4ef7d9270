#pragma once

#include <cstdint>

namespace ksweep {

/// What the compiler reports of one GPU function.
struct Resources {
  std::int64_t registers = 0;
  std::int64_t spill_store_bytes = 0;
  std::int64_t spill_load_bytes = 0;
  std::int64_t stack_bytes = 0;
  std::int64_t static_shared_bytes = 0;

  std::int64_t spill_bytes() const { return spill_store_bytes + spill_load_bytes; }

  bool operator==(const Resources&) const = default;
};

}  // namespace ksweep
