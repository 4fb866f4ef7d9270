#pragma once

#include "dispatch/table.hpp"

// What a cost model may read of a shape: the axes, and what the launch formulas make of them.
namespace ksweep {

struct ShapeFeature {
  std::string name;  ///< Empty for one that is short enough to write out.
  /// Of axes, parameters, the device's facts and each launch's `occupancy_name`.
  Expr formula;
};

/// What features call a launch's blocks per SM.
std::string occupancy_name(std::size_t launch);

/// Features of an implementation's launches: blocks, tiles, waves and the like. For one without
/// launch formulas, a parameter such as BLOCK_M is taken for a tile of the axis M.
std::vector<ShapeFeature> launch_features(const std::vector<LaunchText>& launches,
                                          const Strings& parameters, const Results& results);

/// Features of one axis, from its values in order: itself, its parts below and above a few knots,
/// its alignment, and its tiles of each parameter's size. For a string, whether it has each value.
std::vector<ShapeFeature> axis_features(const std::string& axis, const std::vector<Value>& values,
                                        const Strings& parameters);

}  // namespace ksweep
