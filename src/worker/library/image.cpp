#include "worker/library/image.hpp"

#include "support/embedded_file.hpp"

KSWEEP_EMBED_FILE(ksweep_worker_library, KSWEEP_WORKER_LIBRARY);

std::string_view ksweep::worker_library() {
  return {&ksweep_worker_library, &ksweep_worker_library_end};
}
