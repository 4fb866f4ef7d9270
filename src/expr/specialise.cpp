#include "expr/specialise.hpp"

#include <algorithm>

#include "expr/print.hpp"

namespace ksweep {
namespace {

bool is_literal(const Expr& expr) { return expr->op == Op::literal; }

std::optional<std::int64_t> whole_literal(const Expr& expr) {
  const auto* whole = std::get_if<std::int64_t>(&expr->value);
  return is_literal(expr) && whole != nullptr ? std::optional(*whole) : std::nullopt;
}

bool gives_truth(const Expr& expr) {
  const Op op = expr->op;
  return (op >= Op::less && op <= Op::not_equal) || op == Op::logical_not ||
         op == Op::logical_and || op == Op::logical_or;
}

// Whether it gives an integer at every shape, overflow aside.
bool gives_integer(const Expr& expr) {
  if (expr->op == Op::name) return true;
  if (is_literal(expr)) return whole_literal(expr).has_value();
  const auto is_among = [&](std::initializer_list<Op> ops) {
    return std::find(ops.begin(), ops.end(), expr->op) != ops.end();
  };
  const bool cannot_fail =
      is_among({Op::divide, Op::remainder, Op::ceil_div, Op::round_up})
          ? whole_literal(expr->operands[1]) > 0
          : is_among({Op::negate, Op::multiply, Op::add, Op::subtract, Op::min, Op::max, Op::abs});
  return cannot_fail && std::all_of(expr->operands.begin(), expr->operands.end(), gives_integer);
}

// Null when nothing can be left out.
Expr shortcut(Op op, const std::vector<Expr>& operands) {
  if (op == Op::remainder && whole_literal(operands[1]) == 1 && gives_integer(operands[0])) {
    return make_literal(std::int64_t{0});
  }
  if (op == Op::choose && is_literal(operands[0])) {
    return operands[as_condition(operands[0]->value) ? 1 : 2];
  }
  if (op != Op::logical_and && op != Op::logical_or) return nullptr;
  const bool decisive = op == Op::logical_or;
  for (const std::size_t side : {0, 1}) {
    if (!is_literal(operands[side])) continue;
    if (as_condition(operands[side]->value) == decisive) return make_literal(decisive);
    if (gives_truth(operands[1 - side])) return operands[1 - side];
  }
  return nullptr;
}

// The divisor of `x % divisor == 0`, else 0.
std::int64_t divisor_in(const Expr& condition) {
  const auto& sides = condition->operands;
  if (condition->op != Op::equal || sides[0]->op != Op::remainder || whole_literal(sides[1]) != 0)
    return 0;
  return std::max<std::int64_t>(whole_literal(sides[0]->operands[1]).value_or(0), 0);
}

}  // namespace

Expr specialise(const Expr& expr, const Bindings& known) {
  if (expr->op == Op::name) {
    const Value* value = find_value(known, expr->name);
    return value != nullptr ? make_literal(*value) : expr;
  }
  if (is_literal(expr)) return expr;
  std::vector<Expr> operands;
  for (const Expr& operand : expr->operands) operands.push_back(specialise(operand, known));
  Expr rest = make_operation(expr->op, operands);
  try {
    if (std::all_of(operands.begin(), operands.end(), is_literal))
      return make_literal(evaluate(rest, {}));
    if (Expr shorter = shortcut(expr->op, operands)) return shorter;
  } catch (const ExprError&) {
    // The error is left for run time: an enclosing condition may keep this part from being
    // evaluated.
  }
  return rest;
}

bool holds_safely(const Expr& condition, const Scope& scope) {
  try {
    return as_condition(evaluate(condition, scope));
  } catch (const ExprError&) {
    return false;
  }
}

bool implies(const Expr& stricter, const Expr& looser) {
  if (stricter->op != looser->op) return false;
  if (to_text(stricter) == to_text(looser)) return true;
  const auto& [ours, theirs] = std::tie(stricter->operands, looser->operands);
  if (divisor_in(stricter) > 0 && divisor_in(looser) > 0) {
    return divisor_in(stricter) % divisor_in(looser) == 0 &&
           to_text(ours[0]->operands[0]) == to_text(theirs[0]->operands[0]);
  }
  if (stricter->op < Op::less || stricter->op > Op::greater_equal) return false;
  for (const std::size_t side : {0, 1}) {
    const auto our_bound = whole_literal(ours[side]);
    const auto their_bound = whole_literal(theirs[side]);
    if (!our_bound || !their_bound || to_text(ours[1 - side]) != to_text(theirs[1 - side]))
      continue;
    const bool is_upper = (stricter->op <= Op::less_equal) == (side == 1);
    return is_upper ? *our_bound <= *their_bound : *our_bound >= *their_bound;
  }
  return false;
}

}  // namespace ksweep
