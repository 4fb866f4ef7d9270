#include "expr/bounds.hpp"

#include <algorithm>

namespace ksweep {
namespace {

using Wide = __int128;

constexpr Bounds unknown_bounds = {INT64_MIN, INT64_MAX, true};

Bounds spanning(std::initializer_list<Wide> values) {
  const auto [least, most] = std::minmax(values);
  const auto fitted = [](Wide value) {
    return static_cast<std::int64_t>(std::clamp<Wide>(value, INT64_MIN, INT64_MAX));
  };
  return {fitted(least), fitted(most), fitted(least) != least || fitted(most) != most};
}

Bounds truth_bounds(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }
bool is_never_zero(const Bounds& a) { return a.least > 0 || a.most < 0; }
bool is_always_zero(const Bounds& a) { return a.least == 0 && a.most == 0; }

Bounds division_bounds(Op op, const Bounds& a, const Bounds& b) {
  if (a.least < 0 || b.least < 0 || b.most == 0) return unknown_bounds;
  const Wide least = std::max<Wide>(b.least, 1);
  const Wide most = b.most;
  const auto up = [](Wide value, Wide divisor) { return (value + divisor - 1) / divisor; };
  Bounds result = spanning({a.least / most, a.most / least});
  if (op == Op::remainder) result = spanning({0, std::min<Wide>(a.most, most - 1)});
  if (op == Op::ceil_div) result = spanning({up(a.least, most), up(a.most, least)});
  if (op == Op::round_up) {
    result = least == most ? spanning({up(a.least, most) * most, up(a.most, most) * most})
                           : spanning({a.least, a.most + most - 1});
  }
  result.may_fail |= b.least == 0;
  return result;
}

Bounds binary_bounds(Op op, const Bounds& a, const Bounds& b) {
  const Wide low = a.least;
  const Wide high = a.most;
  const bool are_apart = a.most < b.least || b.most < a.least;
  const bool are_same = a.least == b.most && a.most == b.least;
  switch (op) {
    case Op::add:
      return spanning({low + b.least, high + b.most});
    case Op::subtract:
      return spanning({low - b.most, high - b.least});
    case Op::multiply:
      return spanning({low * b.least, low * b.most, high * b.least, high * b.most});
    case Op::divide:
    case Op::remainder:
    case Op::ceil_div:
    case Op::round_up:
      return division_bounds(op, a, b);
    case Op::shift_left:
    case Op::shift_right:
      if (b.least < 0 || b.most > 62 || a.least < 0) return unknown_bounds;
      return op == Op::shift_left ? spanning({low << b.least, high << b.most})
                                  : spanning({low >> b.most, high >> b.least});
    case Op::min:
      return {std::min(a.least, b.least), std::min(a.most, b.most)};
    case Op::max:
      return {std::max(a.least, b.least), std::max(a.most, b.most)};
    case Op::less:
      return truth_bounds(a.most < b.least, a.least >= b.most);
    case Op::less_equal:
      return truth_bounds(a.most <= b.least, a.least > b.most);
    case Op::greater:
      return binary_bounds(Op::less, b, a);
    case Op::greater_equal:
      return binary_bounds(Op::less_equal, b, a);
    case Op::equal:
      return truth_bounds(are_same, are_apart);
    case Op::not_equal:
      return truth_bounds(are_apart, are_same);
    case Op::logical_and:
      return truth_bounds(is_never_zero(a) && is_never_zero(b),
                          is_always_zero(a) || is_always_zero(b));
    case Op::logical_or:
      return truth_bounds(is_never_zero(a) || is_never_zero(b),
                          is_always_zero(a) && is_always_zero(b));
    default:
      return unknown_bounds;
  }
}

Bounds unary_bounds(Op op, const Bounds& a) {
  if (op == Op::logical_not) return truth_bounds(is_always_zero(a), is_never_zero(a));
  if (op == Op::negate) return binary_bounds(Op::subtract, {0, 0}, a);
  if (op == Op::pow2) return binary_bounds(Op::shift_left, {1, 1}, a);
  if (op == Op::next_pow2)
    return spanning({std::max<Wide>(a.least, 1), 2 * std::max<Wide>(a.most, 1) - 1});
  return unknown_bounds;
}

bool is_text_operand(const Expr& expr, const NameBounds& names) {
  return expr->op == Op::name
             ? !names.contains(expr->name)
             : expr->op == Op::literal && std::holds_alternative<std::string>(expr->value);
}

// The bounds of a part that is no integer say nothing of what is computed from it.
bool has_fractions(const Expr& expr) {
  return expr->op == Op::sqrt ||
         (expr->op == Op::literal && std::holds_alternative<double>(expr->value)) ||
         std::any_of(expr->operands.begin(), expr->operands.end(), has_fractions);
}

Bounds whole_bounds(const Expr& expr, const NameBounds& names) {
  const auto& operands = expr->operands;
  if (is_text_operand(expr, names)) return unknown_bounds;
  if (expr->op == Op::name) return names.at(expr->name);
  if (expr->op == Op::literal) {
    const auto* truth = std::get_if<bool>(&expr->value);
    return spanning({truth != nullptr ? Wide{*truth} : std::get<std::int64_t>(expr->value)});
  }
  if ((expr->op == Op::equal || expr->op == Op::not_equal) && is_text_operand(operands[0], names) &&
      is_text_operand(operands[1], names))
    return {0, 1};
  std::vector<Bounds> parts;
  for (const Expr& operand : operands) parts.push_back(whole_bounds(operand, names));
  Bounds result = parts[0];
  if (expr->op == Op::choose) {
    result = spanning({parts[1].least, parts[1].most, parts[2].least, parts[2].most});
  } else if (parts.size() == 1) {
    result = unary_bounds(expr->op, parts[0]);
  } else {
    for (std::size_t i = 1; i < parts.size(); ++i)
      result = binary_bounds(expr->op, result, parts[i]);
  }
  for (const Bounds& part : parts) result.may_fail |= part.may_fail;
  return result;
}

// The operand that gives an operation's whole value; null where none does.
Expr deciding_operand(const Expr& expr, const NameBounds& names) {
  const auto& operands = expr->operands;
  const Bounds a = bounds_of(operands[0], names);
  if (expr->op == Op::choose)
    return is_never_zero(a) ? operands[1] : is_always_zero(a) ? operands[2] : nullptr;
  if (operands.size() != 2) return nullptr;
  const Bounds b = bounds_of(operands[1], names);
  const auto is = [](const Bounds& one, int value) {
    return one.least == value && one.most == value;
  };
  switch (expr->op) {
    case Op::min:
      return a.most <= b.least ? operands[0] : b.most <= a.least ? operands[1] : nullptr;
    case Op::max:
      return a.least >= b.most ? operands[0] : b.least >= a.most ? operands[1] : nullptr;
    case Op::add:
      return is(b, 0) ? operands[0] : is(a, 0) ? operands[1] : nullptr;
    case Op::multiply:
      return is(b, 1) ? operands[0] : is(a, 1) ? operands[1] : nullptr;
    case Op::divide:
    case Op::ceil_div:
    case Op::round_up:
      return is(b, 1) ? operands[0] : nullptr;
    default:
      return nullptr;
  }
}

}  // namespace

Bounds bounds_of(const Expr& expr, const NameBounds& names) {
  return has_fractions(expr) ? unknown_bounds : whole_bounds(expr, names);
}

Expr simplify(const Expr& expr, const NameBounds& names) {
  if (expr->op == Op::literal) return expr;
  const Bounds bounds = bounds_of(expr, names);
  if (!bounds.may_fail && bounds.least == bounds.most) return make_literal(bounds.least);
  if (expr->op == Op::name) return expr;
  std::vector<Expr> operands;
  for (const Expr& operand : expr->operands) operands.push_back(simplify(operand, names));
  const Expr rest = make_operation(expr->op, std::move(operands));
  const Expr deciding = bounds.may_fail ? nullptr : deciding_operand(rest, names);
  return deciding ? deciding : rest;
}

}  // namespace ksweep
