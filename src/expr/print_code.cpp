#include "expr/print_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "expr/code_helpers.hpp"

namespace ksweep {
namespace {

std::string cpp_string(const std::string& text) {
  std::string literal = "\"";
  for (const char c : text) {
    // Two question marks could start a trigraph.
    if (c == '"' || c == '\\' || c == '?') literal += '\\';
    literal += c >= ' ' && c <= '~' ? std::string(1, c)
                                    : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + "\"sv";
}

// JSON's escapes are Python's too. Other text stays UTF-8, since JSON would split it into
// surrogates.
std::string python_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string_view spelling_of(Op op) {
  return std::find_if(binary_operators.begin(), binary_operators.end(),
                      [&](const Operator& one) { return one.op == op; })
      ->spelling;
}

}  // namespace

std::string code_literal(const Value& value, Language language) {
  const bool is_cpp = language == Language::cpp;
  if (const auto* text = std::get_if<std::string>(&value))
    return is_cpp ? cpp_string(*text) : python_string(*text);
  if (const auto* truth = std::get_if<bool>(&value); truth != nullptr && !is_cpp)
    return *truth ? "True" : "False";
  return is_cpp && value == Value(std::numeric_limits<std::int64_t>::min()) ? "INT64_MIN"
                                                                            : to_token(value);
}

std::string CodePrinter::as(Kind kind, const Code& code) const {
  if (code.kind == kind) return code.text;
  if (code.kind == Kind::text || kind == Kind::text ||
      (kind == Kind::integer && code.kind == Kind::real)) {
    throw ExprError(fmt::format("{} is of the wrong kind there", code.text));
  }
  if (kind == Kind::truth) return fmt::format("({} != 0)", code.text);
  const bool is_cpp = language_ == Language::cpp;
  const char* type = kind == Kind::real ? (is_cpp ? "double" : "float") : (is_cpp ? "Int" : "int");
  return fmt::format("{}({})", type, code.text);
}

CodePrinter::Code CodePrinter::call(const std::string& helper, Kind kind,
                                    const std::vector<Code>& operands) {
  used_.insert(helper);
  Strings arguments;
  for (const Code& operand : operands) arguments.push_back(as(kind, operand));
  return {fmt::format("{}{}({})", language_ == Language::cpp ? "checked." : "_", helper,
                      join(arguments)),
          kind};
}

CodePrinter::Code CodePrinter::infix(const Code& a, std::string_view spelling, const Code& b,
                                     Kind operands, Kind result) const {
  return {fmt::format("({} {} {})", as(operands, a), spelling, as(operands, b)), result};
}

CodePrinter::Code CodePrinter::print_unary(Op op, const Code& a) {
  const bool is_cpp = language_ == Language::cpp;
  const auto negated = [&] {
    return a.kind == Kind::real ? Code{fmt::format("(0 - {})", a.text), Kind::real}
                                : call("subtract", Kind::integer, {{"0", Kind::integer}, a});
  };
  switch (op) {
    case Op::negate:
      return negated();
    case Op::logical_not:
      return {fmt::format("({}{})", is_cpp ? "!" : "not ", as(Kind::truth, a)), Kind::truth};
    case Op::complement:
      return {fmt::format("(~{})", as(Kind::integer, a)), Kind::integer};
    case Op::pow2:
      return call("shift_left", Kind::integer, {{"1", Kind::integer}, a});
    case Op::next_pow2:
      return call("next_pow2", Kind::integer, {a});
    case Op::abs:
      return print_binary(Op::max, a, negated());
    default:
      return call("root", Kind::real, {a});
  }
}

CodePrinter::Code CodePrinter::print_binary(Op op, const Code& a, const Code& b) {
  const bool is_cpp = language_ == Language::cpp;
  const Kind common = std::max({a.kind, b.kind, Kind::integer});
  if (op == Op::logical_and) return infix(a, is_cpp ? "&&" : "and", b, Kind::truth, Kind::truth);
  if (op == Op::logical_or) return infix(a, is_cpp ? "||" : "or", b, Kind::truth, Kind::truth);
  if (op >= Op::less && op <= Op::not_equal)
    return infix(a, spelling_of(op), b, common, Kind::truth);
  if (op >= Op::bit_and && op <= Op::bit_or)
    return infix(a, spelling_of(op), b, Kind::integer, Kind::integer);
  if (op == Op::min || op == Op::max) {
    const Kind kind = std::min(common, Kind::real);
    const char* name = op == Op::min ? "min" : "max";
    // In brackets, as windows.h makes macros of these names.
    const std::string function =
        is_cpp ? fmt::format("(std::{}<{}>)", name, kind == Kind::real ? "double" : "Int") : name;
    return {fmt::format("{}({}, {})", function, as(kind, a), as(kind, b)), kind};
  }
  const bool is_arithmetic =
      op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::divide;
  if (is_arithmetic && common == Kind::real) {
    return call("real", Kind::real, {a, {fmt::format("'{}'", spelling_of(op)), Kind::real}, b});
  }
  const std::map<Op, std::string> helpers = {{Op::add, "add"},
                                             {Op::subtract, "subtract"},
                                             {Op::multiply, "multiply"},
                                             {Op::divide, "divide"},
                                             {Op::remainder, "modulo"},
                                             {Op::shift_left, "shift_left"},
                                             {Op::shift_right, "shift_right"},
                                             {Op::ceil_div, "ceil_div"},
                                             {Op::round_up, "round_up"}};
  return call(helpers.at(op), Kind::integer, {a, b});
}

// Nothing unless the operation is certain to give the same in both languages.
std::optional<CodePrinter::Code> CodePrinter::print_unchecked(const Expr& expr,
                                                              const std::vector<Code>& operands) {
  const Op op = expr->op;
  const bool divides =
      op == Op::divide || op == Op::remainder || op == Op::ceil_div || op == Op::round_up;
  if (bounds_.empty() || !(divides || op == Op::add || op == Op::subtract || op == Op::multiply) ||
      bounds_of(expr, bounds_).may_fail)
    return std::nullopt;
  const bool is_cpp = language_ == Language::cpp;
  std::string a = as(Kind::integer, operands[0]);
  const std::string b = as(Kind::integer, operands[1]);
  // C++ would take literals, and choices between them, as 32 bits.
  const auto may_be_narrow = [](const Expr& one) {
    return one->op == Op::literal || one->op == Op::choose;
  };
  if (is_cpp && may_be_narrow(expr->operands[0]) && (divides || may_be_narrow(expr->operands[1])))
    a = "Int(" + a + ")";
  if (!divides) return Code{fmt::format("({} {} {})", a, spelling_of(op), b), Kind::integer};

  const Bounds divisor = bounds_of(expr->operands[1], bounds_);
  const std::int64_t largest = std::max(bounds_of(expr->operands[0], bounds_).most, divisor.most);
  if (largest > INT64_MAX / 2) return std::nullopt;
  if (op == Op::remainder) return Code{fmt::format("({} % {})", a, b), Kind::integer};
  const bool is_fixed = divisor.least == divisor.most;
  if (op != Op::divide) {
    a = is_fixed ? fmt::format("({} + {})", a, divisor.most - 1)
                 : fmt::format("({} + {} - 1)", a, b);
  }
  Code code{fmt::format("({} {} {})", a, is_cpp ? "/" : "//", b), Kind::integer};
  if (is_cpp && !is_fixed && largest <= INT32_MAX)
    code = call("divide_small", Kind::integer, {{a, Kind::integer}, {b, Kind::integer}});
  if (op == Op::round_up) code.text = fmt::format("({} * {})", code.text, b);
  return code;
}

CodePrinter::Code CodePrinter::print(const Expr& expr) {
  if (expr->op == Op::literal) {
    constexpr std::array kinds = {Kind::integer, Kind::real, Kind::truth, Kind::text};
    return {code_literal(expr->value, language_), kinds.at(expr->value.index())};
  }
  if (expr->op == Op::name) {
    const auto name = names_.find(expr->name);
    if (name == names_.end()) throw ExprError(fmt::format("\"{}\" has no value here", expr->name));
    return {name->second.spelling, name->second.is_text ? Kind::text : Kind::integer};
  }
  std::vector<Code> operands;
  for (const Expr& operand : expr->operands) operands.push_back(print(operand));
  if (expr->op == Op::choose) {
    const Kind kind = std::max(operands[1].kind, operands[2].kind);
    return {fmt::format(fmt::runtime(language_ == Language::cpp ? "({0} ? {1} : {2})"
                                                                : "({1} if {0} else {2})"),
                        as(Kind::truth, operands[0]), as(kind, operands[1]), as(kind, operands[2])),
            kind};
  }
  if (const auto code = print_unchecked(expr, operands)) return *code;
  if (operands.size() == 1) return print_unary(expr->op, operands[0]);
  Code code = operands[0];
  for (std::size_t i = 1; i < operands.size(); ++i)
    code = print_binary(expr->op, code, operands[i]);
  return code;
}

std::string CodePrinter::condition(const Expr& expr) { return as(Kind::truth, print(expr)); }

std::string CodePrinter::integer(const Expr& expr) { return as(Kind::integer, print(expr)); }

void CodePrinter::define(const std::string& name, const std::string& spelling, Bounds bounds) {
  names_[name] = {spelling};
  bounds.may_fail = false;
  bounds_[name] = bounds;
}

void CodePrinter::forget() {
  names_ = given_;
  bounds_.clear();
}

std::string CodePrinter::helpers() const {
  std::set<std::string> needed = used_;
  for (std::size_t i = code_helpers.size(); i-- > 0;) {
    if (!needed.contains(std::string(code_helpers.at(i).name))) continue;
    for (const std::string_view called : code_helpers.at(i).calls) needed.emplace(called);
  }
  std::string text;
  for (const CodeHelper& helper : code_helpers) {
    if (!needed.contains(std::string(helper.name))) continue;
    if (language_ == Language::python) text += fmt::format("{}\n\n\n", helper.python);
    if (language_ == Language::cpp && !helper.cpp.empty())
      text += fmt::format("  {}\n", helper.cpp);
  }
  return text;
}

}  // namespace ksweep
