#pragma once

#include <map>
#include <string>

namespace ksweep {

/// NVRTC has no standard library. These stand in for the headers that kernels commonly include.
std::map<std::string, std::string> standard_headers();

}  // namespace ksweep
