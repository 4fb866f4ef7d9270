#pragma once

#include "compile/compiler.hpp"

// Reads what compilers and linkers say of their inputs.
namespace ksweep {

/// The variables that steer GCC, Clang, nvcc or the linker, with their values.
std::string compiler_variables();

/// The folders of system headers, from a run with -E -v.
std::vector<fs::path> search_folders_in_log(std::string_view log);

/// The prerequisites of the first rule, as -MD writes it.
Strings files_in_make_rule(std::string_view rule);

/// The files that were entered, from the preprocessor's output.
Strings files_in_line_markers(std::string_view text);

/// Whether a flag is a C or C++ file to compile beside the source.
bool is_host_source(const std::string& flag);

/// Adds those outside `scratch`. One that does not exist was misread, which leaves a gap.
void add_headers(const Strings& files, const Source& source, const fs::path& scratch,
                 Dependencies& found);

/// What makes the linker list its inputs for `add_linked_files`, unless it is too old to.
std::optional<std::string> linker_list_flag(const fs::path& scratch);
void add_linked_files(const Source& source, const fs::path& scratch, Dependencies& found);

}  // namespace ksweep
