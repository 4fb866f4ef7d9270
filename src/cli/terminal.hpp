#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <string>
#include <vector>

#include "support/text.hpp"

namespace ksweep {

/// Gives each closed standard stream a stand-in, so that no file of ours takes its number.
void reserve_standard_streams();

bool is_terminal(std::FILE* stream);
std::size_t terminal_width(std::FILE* stream);

/// One line on standard error.
void print_note(std::string_view text);

/// To standard output. A closed stream or pipe is no error; a full disk is an IoError.
void print_output(std::string_view text);

/// The same for a file's contents, which stay as they are. A closed stream is an IoError here.
void print_data(std::string_view text);

/// Lines up cells in columns. `alignment` has one letter per column: l or r.
std::string format_table(const std::vector<Strings>& rows, std::string_view alignment);

}  // namespace ksweep
