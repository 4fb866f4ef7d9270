#pragma once

#include <map>
#include <string>

#include "config/field.hpp"
#include "expr/evaluate.hpp"

namespace ksweep {

/// An expression from a config, with its defines expanded. A failed evaluation is an InputError
/// that names its key and the values it read.
struct Formula {
  Expr expr;
  Location where;

  Value value(const Scope& scope) const;
  std::int64_t integer(const Scope& scope) const;
  double number(const Scope& scope) const;
  bool holds(const Scope& scope) const;
  /// Whether the scope has every name that it reads.
  bool is_known(const Scope& scope) const;
  bool reads(std::string_view name) const;

  [[noreturn]] void fail(const Scope& scope, std::string_view problem) const;
};

Formula constant_formula(Value value, Location where = {});

/// The names that expressions may use at some place in a config.
class Vocabulary {
 public:
  /// Refuses a name that is taken or cannot stand in an expression.
  void declare(const Field& field) { declare(field.name(), field); }
  void declare(const std::string& name, const Location& where);
  /// Adds a name of ksweep's own.
  void provide(std::string name) { names_.push_back(std::move(name)); }

  /// Adds named expressions, which may use each other in any order. Their other names are checked
  /// where they are used, as parameters are known only there.
  void define(const std::vector<Field>& definitions);
  /// Refuses a define that reads a name that is not known here, nor among `others`.
  void check_defines(const Strings& others) const;

  bool knows(const std::string& name) const;

  /// Reads a number, a boolean or the text of an expression.
  Formula read(const Field& field) const;
  Formula parse(std::string_view text, const Location& where) const;

 private:
  void check_new(const std::string& name, const Location& where) const;
  void check_names(const Formula& formula, const Strings& others) const;

  Strings names_;
  std::map<std::string, Formula> defines_;
};

}  // namespace ksweep
