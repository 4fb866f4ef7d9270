#pragma once

#include <string>

#include "model/results.hpp"

namespace ksweep {

/// The text of a results file: JSON with one variant per line, so that diffs stay readable.
std::string results_text(const Results& results);

/// One shape and its builds, as one line of JSON.
std::string shape_record(const ShapeResult& shape);

}  // namespace ksweep
