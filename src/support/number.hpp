#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace ksweep {

/// Nothing unless all of the text is a number that the type holds.
template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace ksweep
