#pragma once

#include <array>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "expr/value.hpp"
#include "support/text.hpp"

namespace ksweep {

/// An expression that cannot be parsed or evaluated. The caller adds the file and key.
class ExprError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// clang-format off
enum class Op {
  literal, name, choose,
  negate, logical_not, complement,
  multiply, divide, remainder, add, subtract, shift_left, shift_right,
  less, less_equal, greater, greater_equal, equal, not_equal,
  bit_and, bit_xor, bit_or, logical_and, logical_or,
  ceil_div, round_up, min, max, pow2, next_pow2, abs, sqrt
};
// clang-format on

struct Operator {
  Op op;
  std::string_view spelling;
  int precedence;
};

inline constexpr int unary_precedence = 11;

inline constexpr std::array<Operator, 3> unary_operators = {{
    {Op::negate, "-", unary_precedence},
    {Op::logical_not, "!", unary_precedence},
    {Op::complement, "~", unary_precedence},
}};

// Two-character spellings come first, so that the parser's first match is the longest.
inline constexpr std::array<Operator, 18> binary_operators = {{
    {Op::shift_left, "<<", 8},
    {Op::shift_right, ">>", 8},
    {Op::less_equal, "<=", 7},
    {Op::greater_equal, ">=", 7},
    {Op::equal, "==", 6},
    {Op::not_equal, "!=", 6},
    {Op::logical_and, "&&", 2},
    {Op::logical_or, "||", 1},
    {Op::multiply, "*", 10},
    {Op::divide, "/", 10},
    {Op::remainder, "%", 10},
    {Op::add, "+", 9},
    {Op::subtract, "-", 9},
    {Op::less, "<", 7},
    {Op::greater, ">", 7},
    {Op::bit_and, "&", 5},
    {Op::bit_xor, "^", 4},
    {Op::bit_or, "|", 3},
}};

struct Function {
  Op op;
  std::string_view spelling;
  std::size_t arguments;
  bool takes_more = false;
};

inline constexpr std::array<Function, 8> functions = {{
    {Op::ceil_div, "ceil_div", 2},
    {Op::round_up, "round_up", 2},
    {Op::min, "min", 2, true},
    {Op::max, "max", 2, true},
    {Op::pow2, "pow2", 1},
    {Op::next_pow2, "next_pow2", 1},
    {Op::abs, "abs", 1},
    {Op::sqrt, "sqrt", 1},
}};

inline constexpr std::size_t most_expression_depth = 200;
inline constexpr std::size_t most_expression_terms = 10'000;

struct Node;

/// An immutable syntax tree. Subtrees are shared.
using Expr = std::shared_ptr<const Node>;

struct Node {
  Op op = Op::literal;
  Value value{};
  std::string name{};
  std::size_t name_hash = 0;
  std::vector<Expr> operands{};
  std::size_t depth = 1;
  std::size_t terms = 1;
};

Expr make_literal(Value value);
Expr make_name(std::string name);
Expr make_operation(Op op, std::vector<Expr> operands);

/// The names that it reads, each once, in order of appearance.
Strings names_in(const Expr& expr);

/// Replaces each name for which `definition` gives a tree.
Expr substitute(const Expr& expr, const std::function<Expr(const std::string&)>& definition);

}  // namespace ksweep
