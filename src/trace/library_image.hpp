#pragma once

#include <string_view>

namespace ksweep {

/// The injected library's bytes. Empty in a build without CUDA.
std::string_view injected_library();

}  // namespace ksweep
