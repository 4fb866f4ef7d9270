#pragma once

#include <string>

namespace ksweep {

/// A text file's bytes as UTF-8 without a byte-order mark. It may be UTF-8, or UTF-16 with a mark.
std::string decode_text(std::string bytes);

}  // namespace ksweep
