#pragma once

#include <functional>

#include "dispatch/table.hpp"

// A variant's launches as formulas of the shape, and the limits that the device sets them.
namespace ksweep {

inline const std::string blocks_per_sm_name = "blocks_per_sm";

/// A shape at which a variant ran, with the functions that were compiled for it.
struct BuildsAt {
  const Bindings* shape;
  const std::vector<BuildRecord>* builds;
};

/// Throws InputError for a formula of the results that cannot be read.
Expr parse_stored(const std::string& text, const Results& results);

/// Its sizes, and those of its options that are set. Not its entry.
void for_each_formula(LaunchText& launch, const std::function<void(std::string&)>& visit);

/// A variant's parameters, and its device's facts.
Bindings known_values(const VariantName& name, const Results& results);

/// Null where the results do not describe it.
const ImplementationSummary* implementation_of(const VariantName& name, const Results& results);

/// Gives the variant its `launches` and `blocks_per_sm`.
void describe_launches(TableVariant& variant, const std::vector<BuildsAt>& seen,
                       const Results& results);

/// How many blocks of a launch fit an SM at once, as a formula of the axes. Null where the
/// architecture or the compiled function is unknown.
Expr occupancy_of(const LaunchText& launch, std::size_t position, const std::vector<BuildsAt>& seen,
                  const Results& results);

/// Adds CUDA's limits on the grid, block and shared memory to a described variant's requirements,
/// leaving out those that no shape can break. Axes are taken to be no less than in `least`.
void add_launch_limits(TableVariant& variant, const std::vector<BuildsAt>& seen,
                       const Results& results, const Bindings& least);

/// The grid, block and cluster, three sizes each; the bytes of dynamic shared memory; and then 1 or
/// 0 for `pdl` and for `cooperative`.
using GeometryFormulas = std::array<Expr, 12>;

/// Nothing for a launch that has no grid, or whose sizes depend on more than the axes.
std::optional<GeometryFormulas> geometry_of(const TableVariant& variant, std::size_t launch,
                                            const Bindings& axes);

}  // namespace ksweep
