#pragma once

#include <functional>
#include <set>
#include <span>

#include "search/losses.hpp"

namespace ksweep {

/// Adds up to `count` eligible variants to `chosen`, each time the one that most lowers the mean
/// regret of the best chosen. Only an eligible one counts as chosen at the start.
void add_contenders(std::span<const ShapeLosses> shapes, std::size_t count,
                    const std::function<bool(VariantId)>& is_eligible, std::set<VariantId>& chosen);

}  // namespace ksweep
