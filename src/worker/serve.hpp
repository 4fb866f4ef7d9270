#pragma once

#include "config/choices.hpp"

namespace ksweep {

/// The worker process: answers requests until its parent goes away.
[[noreturn]] void serve(TargetKind target, Timer timer);

}  // namespace ksweep
