#pragma once

#include "results/import/stored_tensor.hpp"
#include "support/location.hpp"

namespace ksweep {

bool is_npy(std::string_view bytes);

/// The array of a .npy file. Its data is all that follows the header. Throws InputError.
StoredTensor parse_npy(std::string_view bytes, const Location& where);

}  // namespace ksweep
