#pragma once

#include "model/target.hpp"
#include "space/space.hpp"
#include "tune/options.hpp"
#include "tune/progress.hpp"

namespace ksweep {

struct ContenderVerdicts {
  std::set<VariantId> failed{};
  std::set<VariantId> hazardous{};
  std::vector<std::size_t> changed_shapes{};
};

/// One round of certification for a sweep by ranges, at a few of its shapes: the least and the
/// greatest corner, and ragged ones. It marks the results.
ContenderVerdicts certify_contenders(Results& results, const std::set<VariantId>& contenders,
                                     const Space& space, Target& target, const TuneOptions& options,
                                     Progress& progress);

}  // namespace ksweep
