#pragma once

#include "dispatch/pool.hpp"
#include "dispatch/table.hpp"

namespace ksweep {

/// A run certifies its own leaders, which need not be those of the table to keep. Where that table
/// was certified on the same sources, its variants count as certified here too. Otherwise a warning
/// names those that cannot be kept.
void admit_kept_picks(const Table& kept, Pool& pool);

}  // namespace ksweep
