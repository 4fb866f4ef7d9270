#pragma once

#include <map>

#include "results/import/stored_tensor.hpp"
#include "support/location.hpp"

namespace ksweep {

bool is_safetensors(std::string_view bytes);

/// By name. Throws InputError.
std::map<std::string, StoredTensor> list_safetensors(std::string_view bytes, const Location& where);

}  // namespace ksweep
