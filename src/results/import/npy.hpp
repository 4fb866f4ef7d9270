#pragma once

#include <string>

#include "model/choices.hpp"
#include "support/files.hpp"
#include "support/location.hpp"

namespace ksweep {

/// Throws InputError past the limit on its size.
std::string read_npy_file(const fs::path& path);

/// A NumPy array as the bytes of a buffer. Numbers are converted to `type`, except that unsigned
/// or void elements are taken as the bits of the floats that NumPy lacks. Throws InputError.
std::string read_npy(const fs::path& path, ElementType type, std::uint64_t elements,
                     const Location& where);

}  // namespace ksweep
