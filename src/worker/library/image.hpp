#pragma once

#include <string_view>

namespace ksweep {

/// The bytes of the library that entry.cpp is the front of.
std::string_view worker_library();

}  // namespace ksweep
