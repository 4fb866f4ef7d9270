#include "targets/native/idle_parameters.hpp"

#include <algorithm>

#include "compile/template_use.hpp"
#include "model/program_formulas.hpp"

namespace ksweep {
namespace {

bool is_named_by_entry(const Program& program, const std::string& parameter) {
  for (const Launch& launch : program.launches) {
    for (const EntryPart& part : launch.entry) {
      const auto* name = std::get_if<Formula>(&part);
      if (name != nullptr && name->expr->name == parameter) return true;
    }
  }
  return false;
}

// The parts of an entry such as "space::scale<BLOCK, 2>" that its function ignores.
std::set<const Formula*> ignored_parts(const Launch& launch, const SourceScan& code) {
  std::string function;
  std::vector<std::pair<std::size_t, const Formula*>> arguments;
  std::size_t position = 0;
  int depth = 0;
  for (const EntryPart& part : launch.entry) {
    const auto* text = std::get_if<std::string>(&part);
    // The template is then a class, or the name itself varies.
    if (depth == 0 && (text == nullptr || !arguments.empty())) return {};
    if (text == nullptr) {
      arguments.emplace_back(position, &std::get<Formula>(part));
      continue;
    }
    if (depth == 0 && is_identifier(*text)) function = *text;
    depth += *text == "<" || *text == "(" ? 1 : *text == ">" || *text == ")" ? -1 : 0;
    if (depth == 1 && *text == ",") ++position;
  }
  std::set<const Formula*> ignored;
  if (arguments.empty()) return ignored;
  const std::set<std::size_t> unread = unread_template_parameters(function, code.user_texts);
  for (const auto& [at, formula] : arguments) {
    if (unread.contains(at)) ignored.insert(formula);
  }
  return ignored;
}

}  // namespace

std::vector<LooseParameter> loose_parameters(const Kernel& kernel, const Program& program,
                                             const Bindings& parameters) {
  std::vector<LooseParameter> loose;
  const Formulas formulas = all_formulas(program);
  for (const Binding& parameter : parameters) {
    const std::string& name = parameter.name;
    if (is_named_by_entry(program, name) ||
        std::any_of(program.macros.begin(), program.macros.end(),
                    [&](const Macro& macro) { return macro.name == name; }))
      continue;
    const bool is_read = find_value(kernel.layout, name) != nullptr || any_reads(formulas, name);
    loose.push_back({name, to_token(parameter.value),
                     !std::holds_alternative<std::string>(parameter.value), is_read});
  }
  return loose;
}

Strings idle_template_arguments(const Kernel& kernel, const Program& program,
                                const Bindings& parameters, const SourceScan& code) {
  Strings idle;
  if (!code.is_exact()) return idle;
  Formulas heeded = all_formulas(program);
  for (const Launch& launch : program.launches) {
    for (const Formula* part : ignored_parts(launch, code)) std::erase(heeded, part);
  }
  for (const Binding& parameter : parameters) {
    const std::string& name = parameter.name;
    if (is_named_by_entry(program, name) && find_value(kernel.layout, name) == nullptr &&
        !any_reads(heeded, name))
      idle.push_back(name);
  }
  return idle;
}

std::string idle_warning(const Program& program, const std::string& parameter) {
  return fmt::format(
      "{}: the parameter {} changes neither the code nor the launch; check its spelling, or remove "
      "it",
      program.where.text(), parameter);
}

}  // namespace ksweep
