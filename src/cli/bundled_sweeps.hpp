#pragma once

#include "support/files.hpp"
#include "support/text.hpp"

namespace ksweep {

/// The names of the sweeps that were installed with this binary, or lie in its checkout.
Strings bundled_sweeps();

/// The file of that name, or else the bundled sweep. Throws InputError for a bare name that is
/// neither.
fs::path find_sweep(const std::string& given);

}  // namespace ksweep
