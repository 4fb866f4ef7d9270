#include "expr/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace ksweep {

std::string to_token(const Value& value) {
  std::string token = std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
  if (std::holds_alternative<double>(value) && token.find_first_of(".e") == std::string::npos) {
    token += ".0";
  }
  return token;
}

std::string to_literal(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return to_token(value);
  std::string literal = "'";
  for (const char c : *text) {
    if (c == '\'' || c == '\\') literal += '\\';
    literal += c;
  }
  return literal + "'";
}

std::string kind_of(const Value& value) {
  constexpr std::array kinds = {"an integer", "a float", "a boolean", "a string"};
  return kinds.at(value.index());
}

const Value* find_value(const Bindings& bindings, std::string_view name) {
  for (const Binding& binding : bindings) {
    if (binding.name == name) return &binding.value;
  }
  return nullptr;
}

bool comes_before(const Bindings& a, const Bindings& b) {
  return std::lexicographical_compare(
      a.begin(), a.end(), b.begin(), b.end(),
      [](const Binding& x, const Binding& y) { return x.value < y.value; });
}

std::string describe(const Bindings& bindings) {
  std::string text;
  for (const auto& [name, value] : bindings) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, to_token(value));
  }
  return text;
}

Bindings with_defaults(Bindings shape, const Bindings& defaults) {
  for (const Binding& axis : defaults) {
    if (find_value(shape, axis.name) == nullptr) shape.push_back(axis);
  }
  return shape;
}

std::optional<Bindings> in_order_of(const Bindings& axes, const Bindings& shape) {
  Bindings ordered;
  for (const auto& [name, like] : axes) {
    const Value* value = find_value(shape, name);
    if (value == nullptr || value->index() != like.index() || !is_axis_value(like))
      return std::nullopt;
    ordered.push_back({name, *value});
  }
  return ordered.size() == shape.size() ? std::optional(ordered) : std::nullopt;
}

}  // namespace ksweep
