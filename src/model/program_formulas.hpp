#pragma once

#include "model/kernel.hpp"

// What a program reads.
namespace ksweep {

using Formulas = std::vector<const Formula*>;

/// Those that choose the code: in entries and macros.
Formulas code_formulas(const Program& program);
Formulas all_formulas(const Program& program);

/// Those that a buffer's type, size and plain fill come from.
Formulas buffer_formulas(const Buffer& buffer);

bool any_reads(const Formulas& formulas, std::string_view name);

/// Throws InputError, as "NAME reason", for the first formula that reads one of `names`.
void refuse_reading(const Formulas& formulas, const Strings& names, std::string_view reason);

/// Calls `visit` with the position of each buffer that the program is given.
template <typename AnyProgram, typename Visit>
void for_each_buffer(AnyProgram& program, Visit visit) {
  for (auto& launch : program.launches) {
    for (auto& argument : launch.arguments) {
      for (auto& member : argument) {
        if (auto* buffer = std::get_if<std::size_t>(&member)) visit(*buffer);
        if (auto* map = std::get_if<TensorMapArgument>(&member)) visit(map->buffer);
      }
    }
  }
}

}  // namespace ksweep
