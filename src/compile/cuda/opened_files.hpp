#pragma once

#include "support/shared_library.hpp"
#include "support/text.hpp"

// NVRTC has no list of the headers that it read, and refuses one that starts with a byte-order
// mark. Standing in for its calls of fopen mends both. Only for a process that does nothing else.
namespace ksweep {

/// False where the library's calls cannot be redirected.
bool watch_opened_files(const SharedLibrary& library);

/// Every file that it has tried to read since, found or not.
Strings opened_files();

}  // namespace ksweep
