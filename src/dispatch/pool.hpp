#pragma once

#include "model/results.hpp"

namespace ksweep {

/// Results of one kernel, as one per device, in order of name. Their shapes are sorted, each once,
/// with the axes in one order, and none is skipped.
struct Pool {
  std::vector<Results> devices;
  Strings source_digests{};
  Strings warnings{};
};

/// Throws InputError for different kernels or axes, and unless `allow_mixed` for different cache
/// modes, timers, sources or configs. Of a shape measured twice, the later run counts.
Pool pool_results(std::vector<ResultsFile> files, bool allow_mixed);

/// The same regions, with their axes in the order of `axes`.
std::vector<Region> in_order_of(const Bindings& axes, std::vector<Region> regions);

/// The positions of the axes that have more than one value.
std::vector<std::size_t> varying_axes(const Pool& pool);

}  // namespace ksweep
