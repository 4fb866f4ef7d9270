#pragma once

#include <map>

#include "config/field.hpp"
#include "model/formula.hpp"

namespace ksweep {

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
  Strings known_names() const;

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
