#pragma once

#include "support/files.hpp"
#include "support/text.hpp"

// The compile database that CMake and other build systems write.
namespace ksweep {

enum class Toolchain { host, nvrtc, nvcc };

struct CompileCommand {
  fs::path file;            ///< The source that it is for.
  Strings flags{};          ///< Those that bear on the code. Their paths are absolute.
  bool has_rivals = false;  ///< The file is also compiled with other flags.
};

bool is_header(const fs::path& file);

/// The first command for `source`. With `may_borrow`, an unlisted source gets that of the nearest
/// file in its language. Throws InputError for a file that is no compile database.
std::optional<CompileCommand> find_compile_command(const fs::path& database, const fs::path& source,
                                                   Toolchain toolchain, bool may_borrow);

}  // namespace ksweep
