#pragma once

#include <cstdint>
#include <string>

// Facts of the CPU and its memory, from /proc and /sys.
namespace ksweep {

std::string cpu_name();
std::uint64_t last_level_cache_bytes();
std::uint64_t total_memory_bytes();

/// What can be taken without swapping or passing a container's limit.
std::uint64_t available_memory_bytes();

}  // namespace ksweep
