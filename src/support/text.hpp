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

/// The start of `text`, with "..." where it was cut.
std::string shorten(std::string_view text, std::size_t limit);

/// "a; b; and 7 more"
std::string some_of(const Strings& items, std::size_t shown);

std::string count_of(std::uint64_t count, std::string_view noun);

bool contains(const Strings& names, std::string_view name);

}  // namespace ksweep
