#pragma once

#include "compile/unit.hpp"

namespace ksweep {

/// A #define line for NAME=value.
std::string define_line(std::string macro);

/// The source's text with the unit's constants ahead of it, and its file macros defined everywhere
/// but in what it includes. None for a unit without either. `folder` leads to the source's folder.
std::optional<std::string> scoped_source(const Unit& unit, const fs::path& folder);

}  // namespace ksweep
