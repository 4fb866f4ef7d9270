#pragma once

#include "compile/compiler.hpp"
#include "support/process.hpp"

// Host code is built as a shared library, with a function of one fixed type around each entry.
namespace ksweep {

/// What stands for the entry at this position in generated code.
std::string entry_symbol(std::size_t entry);

/// Each takes a pointer to each argument. A launcher's also takes a stream, which it passes last,
/// and returns what the entry does, or 0.
std::string trampolines(const std::vector<Entry>& entries, bool are_launchers);

/// What a compiler's run made of them.
CompileOutput built_library(const CommandResult& result, const fs::path& library,
                            std::size_t entries, bool may_pin_l2 = false);

}  // namespace ksweep
