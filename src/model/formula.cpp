#include "model/formula.hpp"

#include <algorithm>

#include "expr/print.hpp"

namespace ksweep {
namespace {

template <typename Convert>
auto evaluate_as(const Formula& formula, const Scope& scope, Convert convert) {
  try {
    return convert(evaluate(formula.expr, scope));
  } catch (const ExprError& error) {
    formula.fail(scope, error.what());
  }
}

}  // namespace

Value Formula::value(const Scope& scope) const {
  return evaluate_as(*this, scope, [](Value value) { return value; });
}

std::int64_t Formula::integer(const Scope& scope) const {
  return evaluate_as(*this, scope, as_integer);
}

double Formula::number(const Scope& scope) const { return evaluate_as(*this, scope, as_number); }

bool Formula::holds(const Scope& scope) const { return evaluate_as(*this, scope, as_condition); }

bool Formula::is_known(const Scope& scope) const {
  const Strings names = names_in(expr);
  return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    return scope.find(name, std::hash<std::string>()(name)) != nullptr;
  });
}

bool Formula::reads(std::string_view name) const { return contains(names_in(expr), name); }

void Formula::fail(const Scope& scope, std::string_view problem) const {
  Bindings read;
  for (const std::string& name : names_in(expr)) {
    if (const Value* value = scope.find(name, std::hash<std::string>()(name))) {
      read.push_back({name, *value});
    }
  }
  where.fail("`{}`{}{}: {}", shorten(to_text(expr), 200), read.empty() ? "" : " at ",
             describe(read), problem);
}

Formula constant_formula(Value value, Location where) {
  return {make_literal(std::move(value)), std::move(where)};
}

}  // namespace ksweep
