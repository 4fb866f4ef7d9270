#pragma once

#include "worker/workspace.hpp"

// Changes to the live inputs that need no run of the reference, for launches that go unchecked.
// Each keeps the values within the range of their fill, and leaves constants and indexes alone.
namespace ksweep {

/// Gives the start of each input other values. `restore_altered` undoes it.
void alter_start_of_inputs(const Workspace& workspace);
void restore_altered(const Workspace& workspace);

/// Changes every float a little, and keeps their order, so that a kernel's branches go the same
/// way. Each `turn` gives other values. `restore_inputs` undoes it.
void nudge_inputs(const Workspace& workspace, int turn);
void restore_inputs(const Workspace& workspace);

}  // namespace ksweep
