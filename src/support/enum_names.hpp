#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/text.hpp"

namespace ksweep {

/// Specialise with `static constexpr std::array names`, in the order of the enumerators.
template <typename Enum>
struct EnumNames;

template <typename Enum>
std::string name_of(Enum value) {
  return EnumNames<Enum>::names.at(static_cast<std::size_t>(value));
}

template <typename Enum>
Strings names_of() {
  return {EnumNames<Enum>::names.begin(), EnumNames<Enum>::names.end()};
}

template <typename Enum>
std::optional<Enum> enum_named(std::string_view name) {
  for (std::size_t i = 0; i < EnumNames<Enum>::names.size(); ++i) {
    if (name == EnumNames<Enum>::names.at(i)) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace ksweep
