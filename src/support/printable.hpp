#pragma once

#include <string>
#include <string_view>

// Makes text from users and other programs safe to show and to store.
namespace ksweep {

/// Replaces control characters but for newlines, so that text cannot steer a terminal.
std::string printable(std::string_view text);

/// Printable, with spaces for newlines.
std::string single_line(std::string_view text);

/// Cuts absolute paths down to their file names: results are committed and shared.
std::string without_absolute_paths(std::string_view text);

}  // namespace ksweep
