#include "expr/print.hpp"

#include <fmt/format.h>

#include <limits>

namespace ksweep {
namespace {

std::string print(const Node& node, int least_precedence);

std::string bracket_if(bool needed, const std::string& text) {
  return needed ? "(" + text + ")" : text;
}

std::string print_literal(const Value& value) {
  // The smallest integer has no literal: 9223372036854775808 overflows before it is negated.
  if (value == Value(std::numeric_limits<std::int64_t>::min())) return "(-9223372036854775807 - 1)";
  return to_literal(value);
}

std::string print_call(const Node& node) {
  Strings arguments;
  for (const Expr& operand : node.operands) arguments.push_back(print(*operand, 0));
  for (const Function& function : functions) {
    if (function.op == node.op) return fmt::format("{}({})", function.spelling, join(arguments));
  }
  throw std::logic_error("an operation has no spelling");
}

std::string print(const Node& node, int least_precedence) {
  const auto operand = [&](std::size_t i, int precedence) {
    return print(*node.operands[i], precedence);
  };
  if (node.op == Op::literal) return print_literal(node.value);
  if (node.op == Op::name) return node.name;
  if (node.op == Op::choose) {
    return bracket_if(least_precedence > 0,
                      fmt::format("{} ? {} : {}", operand(0, 1), operand(1, 0), operand(2, 0)));
  }
  for (const auto& [op, spelling, precedence] : unary_operators) {
    if (op != node.op) continue;
    const std::string inner = operand(0, precedence);
    return std::string(spelling) + bracket_if(inner.starts_with('-'), inner);
  }
  for (const auto& [op, spelling, precedence] : binary_operators) {
    if (op != node.op) continue;
    return bracket_if(
        precedence < least_precedence,
        fmt::format("{} {} {}", operand(0, precedence), spelling, operand(1, precedence + 1)));
  }
  return print_call(node);
}

}  // namespace

std::string to_text(const Expr& expr) { return print(*expr, 0); }

}  // namespace ksweep
