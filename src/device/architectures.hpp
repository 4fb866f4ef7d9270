#pragma once

#include "device/device.hpp"

namespace ksweep {

/// A GPU generation, for work without the GPU. What varies within it is that of one known card.
struct Architecture {
  std::int64_t number;  ///< 90 for sm_90.
  const char* card;
  const char* chip;  ///< As CUPTI names it.
  std::int64_t sm_count;
  std::int64_t l2_mib;
  std::int64_t shared_kib_per_sm;
  std::int64_t threads_per_sm;
  std::int64_t most_blocks_per_sm;

  DeviceInfo device() const;
  std::int64_t blocks_per_sm(const Geometry& launch, const Resources& used) const;
};

/// Null for one that is not in the table.
const Architecture* find_architecture(std::int64_t number);

/// From a name such as "sm_80" or "sm_90a". Throws InputError.
const Architecture& architecture_named(const std::string& name);

/// What a user can still do with one that is not in the table.
std::string unknown_architecture_text(std::int64_t number);

/// The name to compile for, with every instruction of that architecture.
std::string full_architecture_name(std::int64_t number);

}  // namespace ksweep
