#pragma once

#include "support/sandbox.hpp"

namespace ksweep::test {

/// Builds tests/data/stand_ins/NAME.cpp as a library of NVIDIA's, at `file` in the sandbox.
/// Whatever else the header `importer` imports is there too, does nothing and succeeds.
fs::path build_stand_in(const Sandbox& box, const std::string& name, const fs::path& file,
                        const fs::path& importer = {});

}  // namespace ksweep::test
