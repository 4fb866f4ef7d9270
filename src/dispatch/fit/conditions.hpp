#pragma once

#include "dispatch/pool.hpp"

namespace ksweep {

/// Joins shapes that differ only in their conditions. A variant passes at the joined shape only if
/// it passed under each, and its time there gives its worst regret. Under `strict`, that is
/// against the implementations without a tolerance of their own.
void fold_conditions(Pool& pool, bool strict = false);

}  // namespace ksweep
