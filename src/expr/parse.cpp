#include "expr/parse.hpp"

#include <fmt/format.h>

#include <charconv>

#include "support/suggest.hpp"

namespace ksweep {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Expr whole() {
    Expr expr = conditional();
    if (!at_end()) fail(advice_on_leftover());
    return expr;
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw ExprError(fmt::format("column {} of `{}`: {}", at_ + 1, shorten(text_, 120), problem));
  }

  std::string_view advice_on_leftover() const {
    const std::string_view rest = text_.substr(at_);
    if (rest.starts_with('=')) return "write == to compare";
    if (rest.starts_with("and ")) return "write && for \"and\"";
    if (rest.starts_with("or ")) return "write || for \"or\"";
    if (rest.starts_with(')')) return "this ) closes nothing; remove it";
    return "expected an operator or the end";
  }

  bool at_end() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ == text_.size();
  }

  bool sees(std::string_view token) { return !at_end() && text_.substr(at_).starts_with(token); }

  bool take(std::string_view token) {
    if (!sees(token)) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(fmt::format("expected {}", token));
  }

  // Every recursion passes through here, which bounds the stack.
  Expr nested(Expr (Parser::*rule)()) {
    if (++depth_ > most_expression_depth) {
      fail(fmt::format("nested past the limit of {} levels; simplify it", most_expression_depth));
    }
    Expr expr = (this->*rule)();
    --depth_;
    return expr;
  }

  Expr conditional() {
    Expr condition = binary(1);
    if (!take("?")) return condition;
    Expr chosen = nested(&Parser::conditional);
    expect(":");
    return make_operation(Op::choose, {condition, chosen, nested(&Parser::conditional)});
  }

  const Operator* next_binary_operator() {
    for (const Operator& candidate : binary_operators) {
      if (sees(candidate.spelling)) return &candidate;
    }
    return nullptr;
  }

  Expr binary(int least_precedence) {
    Expr left = unary();
    while (true) {
      const Operator* next = next_binary_operator();
      if (next == nullptr || next->precedence < least_precedence) return left;
      if (sees("//")) fail("write / for integer division");
      if (sees("**")) fail("there is no power operator; use pow2(n) or multiply");
      take(next->spelling);
      left = make_operation(next->op, {left, binary(next->precedence + 1)});
    }
  }

  Expr unary() {
    if (take("+")) return nested(&Parser::unary);
    for (const Operator& candidate : unary_operators) {
      if (take(candidate.spelling)) return make_operation(candidate.op, {nested(&Parser::unary)});
    }
    return primary();
  }

  Expr primary() {
    if (at_end()) fail("expected a value, but the expression ends");
    if (take("(")) {
      Expr inner = nested(&Parser::conditional);
      expect(")");
      return inner;
    }
    const char first = text_[at_];
    if (is_digit(first) || first == '.') return number();
    if (first == '\'' || first == '"') return string(first);
    if (!is_identifier_start(first)) fail("expected a number, a name, a string or (");
    const std::string name(word());
    if (name == "true" || name == "false") return make_literal(name == "true");
    return take("(") ? call(name) : make_name(name);
  }

  std::string_view word() {
    const std::size_t start = at_;
    while (at_ < text_.size() && (is_identifier_part(text_[at_]) || text_[at_] == '.')) ++at_;
    return text_.substr(start, at_ - start);
  }

  template <typename Number, typename... Base>
  Expr convert(std::string_view digits, Base... base) {
    Number number{};
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, number, base...);
    if (error == std::errc::result_out_of_range) fail("this number overflows 64 bits");
    if (error != std::errc() || stop != end) fail("this is not a number; write it without suffix");
    return make_literal(number);
  }

  Expr number() {
    const std::size_t start = at_;
    std::string_view digits = word();
    if (digits.starts_with("0x") || digits.starts_with("0X")) {
      return convert<std::int64_t>(digits.substr(2), 16);
    }
    if ((digits.ends_with('e') || digits.ends_with('E')) && (take("-") || take("+"))) {
      word();
      digits = text_.substr(start, at_ - start);
    }
    if (digits.find_first_of(".eE") != std::string_view::npos) return convert<double>(digits);
    if (digits.size() > 1 && digits[0] == '0') fail("drop the leading 0: C would read it as octal");
    return convert<std::int64_t>(digits);
  }

  Expr string(char quote) {
    std::string text;
    for (++at_; at_ < text_.size() && text_[at_] != quote; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
      text += text_[at_];
    }
    if (at_ == text_.size()) fail(fmt::format("close the string with {}", quote));
    ++at_;
    return make_literal(std::move(text));
  }

  Expr call(const std::string& name) {
    Strings known;
    for (const Function& function : functions) {
      if (function.spelling == name) return arguments_of(function);
      known.emplace_back(function.spelling);
    }
    fail(fmt::format("unknown function \"{}\"; {}", name, suggest(name, known)));
  }

  Expr arguments_of(const Function& function) {
    std::vector<Expr> arguments;
    do {
      arguments.push_back(nested(&Parser::conditional));
    } while (arguments.size() <= most_expression_terms && take(","));
    if (arguments.size() < function.arguments ||
        (arguments.size() > function.arguments && !function.takes_more)) {
      fail(fmt::format("{} takes {}{}", function.spelling, function.takes_more ? "at least " : "",
                       count_of(function.arguments, "argument")));
    }
    Expr expr = make_operation(function.op, std::move(arguments));
    expect(")");
    return expr;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Expr parse_expression(std::string_view text) { return Parser(text).whole(); }

}  // namespace ksweep
