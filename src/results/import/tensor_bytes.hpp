#pragma once

#include "results/import/stored_tensor.hpp"
#include "support/location.hpp"

// What a stored tensor means to a buffer. Each function throws InputError.
namespace ksweep {

/// What a buffer asks of a tensor.
struct WantedTensor {
  ElementType type = ElementType::f32;
  std::uint64_t elements = 0;
  bool converts = false;
};

/// Refuses another type or size. It needs no data.
void require_match(const StoredTensor& tensor, const WantedTensor& wanted, const Location& where);

/// The buffer's contents.
std::string tensor_bytes(const StoredTensor& tensor, const WantedTensor& wanted,
                         const Location& where);

}  // namespace ksweep
