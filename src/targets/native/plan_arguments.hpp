#pragma once

#include "model/kernel.hpp"
#include "model/plan.hpp"

namespace ksweep {

/// Evaluates a launch's arguments into `plan`. Throws InputError.
void plan_arguments(const Launch& launch, const Kernel& kernel, const Scope& scope,
                    LaunchPlan& plan);

/// Only the arguments' sizes, which no shape changes.
LaunchPlan argument_layout(const Launch& launch);

}  // namespace ksweep
