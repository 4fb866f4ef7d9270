#pragma once

#include "support/text.hpp"

namespace ksweep {

/// Quoted as needed, so that a POSIX shell reads back the same text.
std::string shell_word(std::string_view text);

std::string shell_line(Strings words);

}  // namespace ksweep
