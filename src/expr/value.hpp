#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace ksweep {

using Value = std::variant<std::int64_t, double, bool, std::string>;

/// As C++ source would spell it, but strings are bare: they are pasted as tokens.
std::string to_token(const Value& value);

/// As an expression would spell it: strings are quoted.
std::string to_literal(const Value& value);

/// "an integer", "a string", ...
std::string kind_of(const Value& value);

inline bool is_axis_value(const Value& value) {
  return std::holds_alternative<std::int64_t>(value) || std::holds_alternative<std::string>(value);
}

struct Binding {
  std::string name;
  Value value;

  bool operator==(const Binding&) const = default;
};

/// Named values in their declared order: a shape's axes, or a variant's parameters.
using Bindings = std::vector<Binding>;

const Value* find_value(const Bindings& bindings, std::string_view name);

/// Orders shapes of one kernel by their values.
bool comes_before(const Bindings& a, const Bindings& b);

/// "batch=4 n=1024"
std::string describe(const Bindings& bindings);

/// The same values in the order of `axes`. Nothing when the axes or their kinds differ.
std::optional<Bindings> in_order_of(const Bindings& axes, const Bindings& shape);

/// The shape, and after it the defaults of the axes that it lacks: a config may gain axes.
Bindings with_defaults(Bindings shape, const Bindings& defaults);

}  // namespace ksweep
