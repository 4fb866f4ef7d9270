#pragma once

#include <vector>

#include "model/kernel.hpp"
#include "model/region.hpp"

namespace ksweep {

inline constexpr std::size_t most_shapes = 100'000;

struct Sweep {
  fs::path file;
  Kernel kernel;
  std::vector<Shape> shapes;  ///< Without repeats. Where there are ranges, their corners.
  CacheMode cache = CacheMode::cold;
  Strings counters{};                       ///< Sets and metrics.
  std::map<std::string, double> weights{};  ///< By `shape_key`; empty where all shapes count alike.
  fs::path shapes_file{};
  std::string only{};  ///< What --only narrowed the kernel to.
  Strings warnings{};
  std::vector<Region> ranges{};  ///< Empty where the shapes are listed.
  std::size_t shard = 0;         ///< Each shard draws other shapes from the ranges.

  /// 0 for a shape that a weighted sweep does not list.
  std::optional<double> weight_of(const Shape& shape) const;
};

/// Reads a sweep and its kernel. Each of `shape_flags`, "AXIS=V,V", replaces that axis's values.
/// Throws InputError.
Sweep read_sweep(const fs::path& file, TargetTypes targets, const Strings& shape_flags = {});

}  // namespace ksweep
