#pragma once

#include "model/kernel.hpp"

namespace ksweep {

/// A buffer as an array. Strides count elements.
struct Dims {
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;

  bool operator==(const Dims&) const = default;

  /// Whether its elements fill the memory that they span.
  bool is_dense() const;

  /// One byte for each place of that span: 1 where an element lies.
  std::string occupied(std::uint64_t span) const;
};

/// A buffer with only a "size" has one dimension. A formula that reads a name which `scope` lacks
/// counts as `unknown`. Throws InputError.
Dims dims_of(const Buffer& buffer, const Scope& scope, std::int64_t unknown = 0);

}  // namespace ksweep
