#pragma once

#include "space/space.hpp"

namespace ksweep {

/// The variant that an engine runs at a shape today. Nothing where the kernel has no baseline, its
/// file has no pick, or --only left it out. `require` may still exclude it. Throws InputError for a
/// pick that the config never had.
std::optional<VariantId> baseline_at(const Space& space, const Shape& shape,
                                     const DeviceFacts& device);

}  // namespace ksweep
