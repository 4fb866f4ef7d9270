#include "config/read_baseline.hpp"

#include <algorithm>

#include "model/program_formulas.hpp"
#include "model/scopes.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

// It holds its own copy of the parameters' values, since --only narrows the kernel's.
struct BaselineRule {
  Location where;
  Formula implementation;
  std::map<std::string, Formula> values{};
  std::map<std::string, std::vector<Parameter>> parameters{};  // By implementation.

  const std::vector<Parameter>& parameters_of(const std::string& name,
                                              const std::string& context) const {
    if (parameters.contains(name)) return parameters.at(name);
    Strings names;
    for (const auto& one : parameters) names.push_back(one.first);
    implementation.where.fail("unknown implementation \"{}\"{}; {}", shorten(name, 80), context,
                              suggest(name, names));
  }

  Value value_of(const Parameter& parameter, const Scope& scope, const std::string& context) const {
    if (const auto given = values.find(parameter.name); given != values.end())
      return listed_value(parameter, given->second.value(scope), given->second.where, context);
    if (parameter.values.size() == 1) return parameter.values[0];
    where.fail("add \"{}\" to its \"parameters\": a baseline is one variant{}", parameter.name,
               context);
  }

  VariantName operator()(const Shape& shape, const DeviceFacts& device) const {
    const Scope scope = shape_scope(shape, device);
    const std::string context = shape.empty() ? "" : " at " + describe(shape);
    VariantName variant{to_token(implementation.value(scope)), {}};
    for (const Parameter& parameter : parameters_of(variant.implementation, context))
      variant.parameters.push_back({parameter.name, value_of(parameter, scope, context)});
    return variant;
  }
};

// A string is a value, so an expression needs an object around it.
Formula read_choice(const Field& field, const Vocabulary& vocabulary) {
  if (!field.is_object()) return constant_formula(field.scalar(), field);
  field.allow_only({"expression"});
  return vocabulary.read(field.require("expression", "\"n < 1024 ? 256 : 1024\""));
}

// Refuses what would fail at every shape.
void check_fixed_parts(const BaselineRule& rule, const std::vector<Field>& given) {
  const Scope none;
  const bool is_fixed = rule.implementation.is_known(none);
  const std::string chosen = is_fixed ? to_token(rule.implementation.value(none)) : "";
  if (is_fixed) rule.parameters_of(chosen, "");
  Strings known;
  for (const auto& [implementation, parameters] : rule.parameters) {
    for (const Parameter& parameter : parameters) {
      if (!is_fixed || implementation == chosen) known.push_back(parameter.name);
    }
  }
  for (const Field& value : given) {
    if (!contains(known, value.name()))
      value.fail("unknown parameter \"{}\"; {}", shorten(value.name(), 80),
                 suggest(value.name(), known));
  }
  if (!is_fixed) return;
  for (const Parameter& parameter : rule.parameters.at(chosen)) {
    const auto value = rule.values.find(parameter.name);
    if (value == rule.values.end() || value->second.is_known(none))
      rule.value_of(parameter, none, "");
  }
}

}  // namespace

Value listed_value(const Parameter& parameter, const Value& value, const Location& where,
                   const std::string& context) {
  const auto& values = parameter.values;
  if (std::count(values.begin(), values.end(), value) > 0) return value;
  const auto is_text = [](const Value& one) { return std::holds_alternative<std::string>(one); };
  Strings choices;
  for (const Value& listed : values) {
    if (listed.index() != value.index() && !is_text(listed) && !is_text(value) &&
        as_number(listed) == as_number(value))
      return listed;
    choices.push_back(to_literal(listed));
  }
  where.fail("{}{} is not among the parameter's values; add it to those of {}, or use one of: {}",
             to_literal(value), context, parameter.name, shorten(join(choices), 200));
}

Baseline read_baseline(const Field& field, const Kernel& kernel, const Vocabulary& vocabulary,
                       const Strings& unknowable) {
  field.allow_only({"implementation", "parameters"});
  const Field name = field.require("implementation", "\"" + kernel.implementations[0].name + "\"");
  BaselineRule rule{field, read_choice(name, vocabulary)};
  for (const Implementation& one : kernel.implementations)
    rule.parameters[one.name] = one.parameters;
  Formulas formulas = {&rule.implementation};
  const std::vector<Field> given = field.members_of("parameters");
  for (const Field& value : given)
    formulas.push_back(&(rule.values[value.name()] = read_choice(value, vocabulary)));
  refuse_reading(formulas, unknowable,
                 "is not known to an engine when it picks a variant; use only other axes");
  check_fixed_parts(rule, given);
  return {rule};
}

}  // namespace ksweep
