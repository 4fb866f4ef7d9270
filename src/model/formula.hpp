#pragma once

#include <string>

#include "expr/evaluate.hpp"
#include "support/location.hpp"
#include "support/text.hpp"

namespace ksweep {

/// An expression from a config, with its defines expanded. A failed evaluation is an InputError
/// that names its key and the values it read.
struct Formula {
  Expr expr;
  Location where;

  Value value(const Scope& scope) const;
  std::int64_t integer(const Scope& scope) const;
  double number(const Scope& scope) const;
  bool holds(const Scope& scope) const;
  /// Whether the scope has every name that it reads.
  bool is_known(const Scope& scope) const;
  bool reads(std::string_view name) const;

  [[noreturn]] void fail(const Scope& scope, std::string_view problem) const;
};

Formula constant_formula(Value value, Location where = {});

}  // namespace ksweep
