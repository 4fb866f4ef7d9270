// An NVRTC that builds nothing, and only for sm_80. Its major version is that in its file's name.

#include <dlfcn.h>

#include <cstring>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvrtcVersion(int* major, int* minor) {
  static const char in_this_library = 0;
  Dl_info found;
  dladdr(&in_this_library, &found);
  *major = std::strstr(found.dli_fname, ".so.12") != nullptr ? 12 : 13;
  *minor = 4;
  return 0;
}

int nvrtcGetNumSupportedArchs(int* count) {
  *count = 1;
  return 0;
}

int nvrtcGetSupportedArchs(int* architectures) {
  *architectures = 80;
  return 0;
}

const char* nvrtcGetErrorString(int) { return ""; }

int nvrtcGetLoweredName(void*, const char* name, const char** lowered) {
  *lowered = name;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
