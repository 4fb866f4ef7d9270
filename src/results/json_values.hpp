#pragma once

#include <nlohmann/json.hpp>

#include "expr/value.hpp"

namespace ksweep {

/// A list, an object or null becomes its JSON text.
template <typename AnyJson>
Value value_from_json(const AnyJson& json) {
  if (json.is_boolean()) return json.template get<bool>();
  if (json.is_number_integer()) return json.template get<std::int64_t>();
  if (json.is_number()) return json.template get<double>();
  return json.is_string() ? json.template get<std::string>() : json.dump();
}

}  // namespace ksweep
