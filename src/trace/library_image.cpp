#include "trace/library_image.hpp"

#ifdef KSWEEP_INJECTED_LIBRARY
#include "support/embedded_file.hpp"

KSWEEP_EMBED_FILE(ksweep_injected, KSWEEP_INJECTED_LIBRARY);

std::string_view ksweep::injected_library() { return {&ksweep_injected, &ksweep_injected_end}; }
#else
std::string_view ksweep::injected_library() { return {}; }
#endif
