#pragma once

#include "dispatch/export/generated_code.hpp"

namespace ksweep {

/// The body of a C++ function that gives the index of a device's pick for `shape`, or -1.
/// `positions` holds the index of each of its variants, and its costs count from `first_cost`.
std::string cpp_rules(const DeviceTable& device, const std::vector<std::size_t>& positions,
                      std::size_t first_cost, CodeWriter& writer);

}  // namespace ksweep
