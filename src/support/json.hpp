#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>

namespace ksweep {

/// Keeps an object's keys in the order of the file.
using Json = nlohmann::ordered_json;

/// In any file that ksweep reads.
inline constexpr std::size_t most_json_depth = 32;

}  // namespace ksweep
