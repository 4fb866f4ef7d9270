#pragma once

#include "model/kernel.hpp"
#include "model/plan.hpp"

namespace ksweep {

/// Evaluates the buffers at one shape, but leaves files unread and generators unbuilt. One that
/// waits for a yield or a layout stays empty. Each function here throws InputError.
std::vector<BufferPlan> plan_buffers(const Kernel& kernel, const Scope& shape);

void plan_masks(const Kernel& kernel, const Scope& shape, std::vector<BufferPlan>& plans);

ElementType element_type(const Formula& formula, const Scope& shape);

/// As a float, since a shape that is far too big must not overflow.
double total_bytes(const std::vector<BufferPlan>& buffers);

/// Those of fills and of `expected`.
std::vector<const TensorFile*> tensor_files(const Kernel& kernel);

/// Whether a file holds the right values of some output.
bool has_expected(const Kernel& kernel);

/// The name of an input, or "prepare", that changes with the seed. Nothing where none does.
std::optional<std::string> seeded_input(const Kernel& kernel);

/// One bound of a tolerance, which must be finite and not negative.
double bound_at(const Formula& bound, const Scope& shape);

/// What the config gives, over `base`.
Tolerance with_spec(Tolerance base, const ToleranceSpec& spec, const Scope& shape);

}  // namespace ksweep
