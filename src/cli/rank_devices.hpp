#pragma once

#include "model/kernel.hpp"

namespace ksweep {

/// `--devices` for a shard, so that ranks on one node take different GPUs. A list of numbers stays
/// as it is.
std::string devices_of_rank(const std::string& devices, const Kernel& kernel);

}  // namespace ksweep
