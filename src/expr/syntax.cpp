#include "expr/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ksweep {
namespace {

void collect_names(const Node& node, Strings& names) {
  if (node.op == Op::name && std::find(names.begin(), names.end(), node.name) == names.end()) {
    names.push_back(node.name);
  }
  for (const Expr& operand : node.operands) collect_names(*operand, names);
}

}  // namespace

Expr make_literal(Value value) {
  return std::make_shared<const Node>(Node{.value = std::move(value)});
}

Expr make_name(std::string name) {
  const std::size_t hash = std::hash<std::string>()(name);
  return std::make_shared<const Node>(
      Node{.op = Op::name, .name = std::move(name), .name_hash = hash});
}

Expr make_operation(Op op, std::vector<Expr> operands) {
  Node node{.op = op, .operands = std::move(operands)};
  for (const Expr& operand : node.operands) {
    node.depth = std::max(node.depth, operand->depth + 1);
    node.terms += operand->terms;
  }
  if (node.depth > most_expression_depth || node.terms > most_expression_terms) {
    throw ExprError(fmt::format(
        "the expression is past the limit of {} levels or {} terms, defines included; simplify it",
        most_expression_depth, most_expression_terms));
  }
  return std::make_shared<const Node>(std::move(node));
}

Strings names_in(const Expr& expr) {
  Strings names;
  collect_names(*expr, names);
  return names;
}

Expr substitute(const Expr& expr, const std::function<Expr(const std::string&)>& definition) {
  if (expr->op == Op::name) {
    const Expr replacement = definition(expr->name);
    return replacement ? replacement : expr;
  }
  if (expr->operands.empty()) return expr;
  std::vector<Expr> operands;
  for (const Expr& operand : expr->operands) operands.push_back(substitute(operand, definition));
  return make_operation(expr->op, std::move(operands));
}

}  // namespace ksweep
