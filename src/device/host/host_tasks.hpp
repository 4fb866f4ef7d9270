#pragma once

#include "device/tasks.hpp"

namespace ksweep {

/// Runs a task on this thread, and adds to its tally if it has one.
void run_on_host(const Task& task, Tally* tallies);

}  // namespace ksweep
