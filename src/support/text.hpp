#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ksweep {

using Strings = std::vector<std::string>;

Strings split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator = ", ");
std::string_view trim(std::string_view text);

bool is_identifier_start(char c);
bool is_identifier_part(char c);
bool is_identifier(std::string_view text);

/// Null when none is near enough for a misspelling.
const std::string* nearest_name(std::string_view name, const Strings& known);

/// `did you mean "x"?` when a known name is near, else the list of known names.
std::string suggest(std::string_view name, const Strings& known);

/// The start of `text`, with "..." where it was cut.
std::string shorten(std::string_view text, std::size_t limit);

/// Replaces control characters but for newlines, so that text cannot steer a terminal.
std::string printable(std::string_view text);

/// Cuts absolute paths down to their file names: results are committed and shared.
std::string without_absolute_paths(std::string_view text);

/// UTF-8 without a byte-order mark, from UTF-8 or marked UTF-16.
std::string decode_text(std::string bytes);

/// Printable, with spaces for newlines.
std::string single_line(std::string_view text);

/// "a; b; and 7 more"
std::string some_of(const Strings& items, std::size_t shown);

/// Quoted as needed, so that a POSIX shell reads back the same text.
std::string shell_word(std::string_view text);
std::string shell_line(Strings words);

/// "2.59 us", "718.3 us", "12.04 ms"
std::string format_time(double microseconds);

std::string format_bytes(double bytes);
std::string count_of(std::uint64_t count, std::string_view noun);

}  // namespace ksweep
