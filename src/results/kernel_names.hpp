#pragma once

#include "support/text.hpp"

namespace ksweep {

/// Short forms of demangled names that differ from each other. Each is the function's own name, and
/// where others share it, the rarest words of the rest: "elementwise_kernel<…AddFunctor, Half…>".
Strings distinct_short_names(const Strings& names);

}  // namespace ksweep
