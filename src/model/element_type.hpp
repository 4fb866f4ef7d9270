#pragma once

#include <cstdint>
#include <optional>

#include "model/choices.hpp"
#include "model/elements.hpp"

namespace ksweep {

Format format_of(ElementType type);

/// Whole bytes: two e2m1 elements share one, the first in its low half.
std::uint64_t bytes_for(ElementType type, std::uint64_t elements);

struct Tolerance {
  double rel = 0;
  double abs = 0;
  bool per_element = true;  ///< False where only the next two apply.
  double nmse = -1;         ///< Negative where it does not apply, like the next.
  double row_nmse = -1;

  bool bounds_nmse() const { return nmse >= 0; }
  bool bounds_rows() const { return row_nmse >= 0; }
};

/// One or two rounding steps for narrow floats, and exact for integers.
Tolerance default_tolerance(ElementType type);

}  // namespace ksweep
