#pragma once

#include <map>
#include <set>

#include "expr/bounds.hpp"

namespace ksweep {

enum class Language { cpp, python };

/// A value as that language spells it. A C++ string needs the `sv` literals.
std::string code_literal(const Value& value, Language language);

/// Prints conditions as code that gives what `holds_safely` gives. Whatever can overflow or divide
/// by zero goes through a helper: `checked.add(a, b)` in C++, `_add(a, b)` in Python.
class CodePrinter {
 public:
  struct Name {
    std::string spelling;
    bool is_text = false;  ///< Else an integer.
  };

  CodePrinter(Language language, std::map<std::string, Name> names)
      : language_(language), given_(std::move(names)), names_(given_) {}

  /// Throws ExprError for an unknown name, or a string in the place of a number.
  std::string condition(const Expr& expr);

  /// The same for an integer.
  std::string integer(const Expr& expr);

  /// From now on `name` is an integer within these bounds. Arithmetic that the bounds show to be
  /// safe needs no helper.
  void define(const std::string& name, const std::string& spelling, Bounds bounds);

  /// Takes back all definitions.
  void forget();

  /// The definitions of the helpers that the conditions so far call.
  std::string helpers() const;

 private:
  enum class Kind { truth, integer, real, text };
  struct Code {
    std::string text;
    Kind kind;
  };

  Code print(const Expr& expr);
  std::string as(Kind kind, const Code& code) const;
  Code call(const std::string& helper, Kind kind, const std::vector<Code>& operands);
  Code infix(const Code& a, std::string_view spelling, const Code& b, Kind operands,
             Kind result) const;
  std::optional<Code> print_unchecked(const Expr& expr, const std::vector<Code>& operands);
  Code print_unary(Op op, const Code& a);
  Code print_binary(Op op, const Code& a, const Code& b);

  Language language_;
  std::map<std::string, Name> given_;
  std::map<std::string, Name> names_;
  NameBounds bounds_;
  std::set<std::string> used_;
};

}  // namespace ksweep
