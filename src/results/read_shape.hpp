#pragma once

#include <string_view>

#include "results/results.hpp"

namespace ksweep {

/// The inverse of `shape_record`.
ShapeResult read_shape_record(std::string_view record);

}  // namespace ksweep
