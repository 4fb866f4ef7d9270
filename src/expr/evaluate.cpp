#include "expr/evaluate.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <compare>
#include <limits>

namespace ksweep {
namespace {

using Integer = std::int64_t;

bool is_float(const Value& value) { return std::holds_alternative<double>(value); }
bool is_string(const Value& value) { return std::holds_alternative<std::string>(value); }

[[noreturn]] void fail_overflow() {
  throw ExprError("overflow: the result does not fit 64 bits; use smaller values");
}

[[noreturn]] void fail_division() {
  throw ExprError("division by zero; guard the divisor with ?: or an earlier \"require\"");
}

[[noreturn]] void fail_kind(std::string_view wanted, const Value& value) {
  throw ExprError(
      fmt::format("expected {}, but {} is {}", wanted, to_literal(value), kind_of(value)));
}

Integer narrow(__int128 wide) {
  if (wide != static_cast<Integer>(wide)) fail_overflow();
  return static_cast<Integer>(wide);
}

Integer shift_count(Integer count) {
  if (count < 0 || count > 63) {
    throw ExprError(fmt::format("overflow: a shift or power of {}; keep it in 0 to 63", count));
  }
  return count;
}

Integer quotient(Integer a, Integer b) {
  if (b == 0) fail_division();
  return b == -1 ? narrow(-static_cast<__int128>(a)) : a / b;
}

Integer ceiling_quotient(Integer a, Integer b) {
  const Integer truncated = quotient(a, b);
  return truncated + (truncated * b != a && (a < 0) == (b < 0) ? 1 : 0);
}

Integer integer_operation(Op op, Integer a, Integer b) {
  const __int128 wide = a;
  switch (op) {
    case Op::add:
      return narrow(wide + b);
    case Op::subtract:
      return narrow(wide - b);
    case Op::multiply:
      return narrow(wide * b);
    case Op::divide:
      return quotient(a, b);
    case Op::remainder:
      return a - quotient(a, b) * b;
    case Op::shift_left:
      return narrow(wide * (static_cast<__int128>(1) << shift_count(b)));
    case Op::shift_right:
      return a >> shift_count(b);
    case Op::bit_and:
      return a & b;
    case Op::bit_xor:
      return a ^ b;
    case Op::bit_or:
      return a | b;
    case Op::ceil_div:
      return ceiling_quotient(a, b);
    default:
      return narrow(static_cast<__int128>(ceiling_quotient(a, b)) * b);
  }
}

Value arithmetic(Op op, const Value& left, const Value& right) {
  if (!is_float(left) && !is_float(right)) {
    return integer_operation(op, as_integer(left), as_integer(right));
  }
  const double a = as_number(left);
  const double b = as_number(right);
  if (op == Op::divide && b == 0) fail_division();
  const double result = op == Op::add        ? a + b
                        : op == Op::subtract ? a - b
                        : op == Op::multiply ? a * b
                                             : a / b;
  if (!std::isfinite(result)) fail_overflow();
  return result;
}

std::partial_ordering order(const Value& left, const Value& right) {
  if (is_string(left) != is_string(right)) {
    throw ExprError(fmt::format("cannot compare {} with {}; quote both or neither",
                                to_literal(left), to_literal(right)));
  }
  if (is_string(left)) return std::get<std::string>(left) <=> std::get<std::string>(right);
  if (is_float(left) || is_float(right)) return as_number(left) <=> as_number(right);
  return as_integer(left) <=> as_integer(right);
}

Value extreme(const Node& node, const Scope& scope) {
  Value best = evaluate(node.operands[0], scope);
  for (std::size_t i = 1; i < node.operands.size(); ++i) {
    const Value next = evaluate(node.operands[i], scope);
    const bool any_float = is_float(best) || is_float(next);
    if (node.op == Op::min ? std::is_lt(order(next, best)) : std::is_gt(order(next, best))) {
      best = next;
    }
    best = any_float ? Value(as_number(best)) : Value(as_integer(best));
  }
  return best;
}

Value negated(const Value& value) {
  if (is_float(value)) return -as_number(value);
  return integer_operation(Op::subtract, 0, as_integer(value));
}

Value unary(Op op, const Value& value) {
  switch (op) {
    case Op::negate:
      return negated(value);
    case Op::logical_not:
      return !as_condition(value);
    case Op::complement:
      return ~as_integer(value);
    case Op::pow2:
      return integer_operation(Op::shift_left, 1, as_integer(value));
    case Op::next_pow2:
      return narrow(std::bit_ceil<std::uint64_t>(std::max<Integer>(1, as_integer(value))));
    case Op::abs:
      return as_number(value) < 0 ? negated(value) : arithmetic(Op::add, value, Integer{0});
    default:
      if (as_number(value) < 0) fail_kind("a number from 0 up under sqrt", value);
      return std::sqrt(as_number(value));
  }
}

Value binary(Op op, const Value& left, const Value& right) {
  switch (op) {
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
      return arithmetic(op, left, right);
    case Op::less:
      return std::is_lt(order(left, right));
    case Op::less_equal:
      return std::is_lteq(order(left, right));
    case Op::greater:
      return std::is_gt(order(left, right));
    case Op::greater_equal:
      return std::is_gteq(order(left, right));
    case Op::equal:
      return std::is_eq(order(left, right));
    case Op::not_equal:
      return std::is_neq(order(left, right));
    default:
      return integer_operation(op, as_integer(left), as_integer(right));
  }
}

}  // namespace

std::size_t Scope::set(const std::string& name, Value value) {
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    if (bindings_[i].name != name) continue;
    bindings_[i].value = std::move(value);
    return i;
  }
  bindings_.push_back({name, std::move(value)});
  hashes_.push_back(std::hash<std::string>()(name));
  return bindings_.size() - 1;
}

void Scope::set_all(const Bindings& bindings) {
  for (const auto& [name, value] : bindings) set(name, value);
}

const Value* Scope::find(const std::string& name, std::size_t name_hash) const {
  for (std::size_t i = 0; i < hashes_.size(); ++i) {
    if (hashes_[i] == name_hash && bindings_[i].name == name) return &bindings_[i].value;
  }
  return nullptr;
}

Value evaluate(const Expr& expr, const Scope& scope) {
  const Node& node = *expr;
  const auto operand = [&](std::size_t i) { return evaluate(node.operands[i], scope); };
  switch (node.op) {
    case Op::literal:
      return node.value;
    case Op::name:
      if (const Value* value = scope.find(node.name, node.name_hash)) return *value;
      throw ExprError(fmt::format("\"{}\" has no value here", node.name));
    case Op::choose:
      return operand(as_condition(operand(0)) ? 1 : 2);
    case Op::logical_and:
      return as_condition(operand(0)) && as_condition(operand(1));
    case Op::logical_or:
      return as_condition(operand(0)) || as_condition(operand(1));
    case Op::min:
    case Op::max:
      return extreme(node, scope);
    default:
      if (node.operands.size() == 1) return unary(node.op, operand(0));
      return binary(node.op, operand(0), operand(1));
  }
}

std::int64_t as_integer(const Value& value) {
  if (const auto* integer = std::get_if<Integer>(&value)) return *integer;
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? 1 : 0;
  fail_kind("an integer", value);
}

double as_number(const Value& value) {
  if (is_string(value)) fail_kind("a number", value);
  return is_float(value) ? std::get<double>(value) : static_cast<double>(as_integer(value));
}

bool as_condition(const Value& value) {
  if (const auto* truth = std::get_if<bool>(&value)) return *truth;
  if (is_string(value)) fail_kind("a condition", value);
  return as_number(value) != 0;
}

}  // namespace ksweep
