#pragma once

#include "init/signature.hpp"

namespace ksweep {

/// A number or a vector of them, such as uint3.
struct KnownType {
  std::string element;  ///< As a config spells it.
  int lanes = 1;

  std::size_t element_bytes() const;
  std::size_t alignment() const;
};

std::optional<KnownType> known_type(std::string name);

}  // namespace ksweep
