#include "model/program_formulas.hpp"

#include <algorithm>

namespace ksweep {

Formulas code_formulas(const Program& program) {
  Formulas formulas;
  for (const Macro& macro : program.macros) formulas.push_back(&macro.value);
  for (const Launch& launch : program.launches) {
    for (const EntryPart& part : launch.entry) {
      if (const auto* name = std::get_if<Formula>(&part)) formulas.push_back(name);
    }
  }
  return formulas;
}

Formulas all_formulas(const Program& program) {
  Formulas formulas = code_formulas(program);
  if (program.python) {
    for (const Macro& argument : program.python->values) formulas.push_back(&argument.value);
  }
  const auto add_lists = [&](std::initializer_list<const std::vector<Formula>*> lists) {
    for (const auto* list : lists) {
      for (const Formula& formula : *list) formulas.push_back(&formula);
    }
  };
  for (const Launch& launch : program.launches) {
    add_lists({&launch.grid, &launch.block, &launch.cluster});
    for (const auto* given : {&launch.shared_memory, &launch.pdl, &launch.cooperative}) {
      if (*given) formulas.push_back(&**given);
    }
    for (const Argument& argument : launch.arguments) {
      for (const Member& member : argument) {
        if (const auto* scalar = std::get_if<ScalarArgument>(&member))
          formulas.push_back(&scalar->value);
        if (const auto* map = std::get_if<TensorMapArgument>(&member)) {
          add_lists({&map->size, &map->stride, &map->box});
          formulas.insert(formulas.end(), {&map->swizzle, &map->l2_promotion});
        }
      }
    }
  }
  return formulas;
}

Formulas buffer_formulas(const Buffer& buffer) {
  Formulas formulas = {&buffer.size, &buffer.type};
  for (const Formula& number : buffer.fill.numbers) formulas.push_back(&number);
  for (const auto& [key, bound] : buffer.tolerance) formulas.push_back(&bound);
  return formulas;
}

bool any_reads(const Formulas& formulas, std::string_view name) {
  return std::any_of(formulas.begin(), formulas.end(),
                     [&](const Formula* formula) { return formula->reads(name); });
}

void refuse_reading(const Formulas& formulas, const Strings& names, std::string_view reason) {
  for (const std::string& name : names) {
    for (const Formula* formula : formulas) {
      if (formula->reads(name)) formula->where.fail("\"{}\" {}", name, reason);
    }
  }
}

}  // namespace ksweep
