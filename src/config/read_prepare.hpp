#pragma once

#include "config/read_program.hpp"

namespace ksweep {

/// Every name that a step of the kernel's `prepare` yields, in order.
std::vector<Field> yield_fields(const Field& kernel);

/// Adds a buffer for each yield, and reads the steps. `vocabulary` knows all yields. A step or a
/// generator that takes an input before it is generated gets a warning.
void read_prepare(const Field& field, const Vocabulary& vocabulary, const ProgramContext& context,
                  Kernel& kernel);

}  // namespace ksweep
