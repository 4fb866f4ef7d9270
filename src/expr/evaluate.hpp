#pragma once

#include <string>
#include <vector>

#include "expr/syntax.hpp"

namespace ksweep {

/// The values that names stand for.
class Scope {
 public:
  /// Adds or replaces a name, and returns its position for `at`.
  std::size_t set(const std::string& name, Value value);
  void set_all(const Bindings& bindings);
  Value& at(std::size_t position) { return bindings_[position].value; }

  /// Null for an unknown name.
  const Value* find(const std::string& name, std::size_t name_hash) const;

 private:
  Bindings bindings_;
  std::vector<std::size_t> hashes_;
};

/// C's rules on 64-bit integers, but overflow and division by zero throw ExprError.
Value evaluate(const Expr& expr, const Scope& scope);

// Each throws ExprError for a value of the wrong kind. Booleans count as 0 and 1.
std::int64_t as_integer(const Value& value);
double as_number(const Value& value);
bool as_condition(const Value& value);

}  // namespace ksweep
