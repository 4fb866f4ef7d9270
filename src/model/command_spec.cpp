#include "model/command_spec.hpp"

namespace ksweep {

std::string fill_in(const Template& text, const Scope& scope) {
  std::string filled;
  for (const auto& part : text) {
    const auto* formula = std::get_if<Formula>(&part);
    filled += formula != nullptr ? to_token(formula->value(scope)) : std::get<std::string>(part);
  }
  return filled;
}

Strings fill_in(const std::vector<Template>& words, const Scope& scope) {
  Strings filled;
  for (const Template& word : words) filled.push_back(fill_in(word, scope));
  return filled;
}

std::vector<const Formula*> formulas_of(const std::vector<Template>& words) {
  std::vector<const Formula*> formulas;
  for (const Template& word : words) {
    for (const auto& part : word) {
      if (const auto* formula = std::get_if<Formula>(&part)) formulas.push_back(formula);
    }
  }
  return formulas;
}

}  // namespace ksweep
