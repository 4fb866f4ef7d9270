#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/choices.hpp"

namespace ksweep {

inline constexpr std::uint64_t most_tensor_bytes = 2ULL << 30;

/// A tensor, as its file describes it.
struct StoredTensor {
  std::string type_word{};            ///< The file's own: "<f4", "BF16".
  std::optional<ElementType> type{};  ///< Nothing for a type that no buffer has.
  unsigned bits = 0;                  ///< Of an element; 0 where its type cannot be used at all.
  bool is_void = false;               ///< NumPy's raw items, as which ml_dtypes saves its floats.
  std::vector<std::uint64_t> shape{};
  std::string_view data{};

  /// As a float, since a damaged shape must not overflow.
  double elements() const {
    double count = 1;
    for (const std::uint64_t extent : shape) count *= static_cast<double>(extent);
    return count;
  }
};

}  // namespace ksweep
