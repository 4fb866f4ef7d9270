# Debian has no static fmt, and as headers alone it costs every unit some ten seconds. So its
# functions are compiled once, for release 9, which Debian 12 and Ubuntu 24.04 have.

if(fmt_VERSION VERSION_GREATER_EQUAL 9 AND fmt_VERSION VERSION_LESS 10)
  add_library(ksweep_fmt STATIC cmake/fmt_functions.cpp)
  get_target_property(fmt_include fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(ksweep_fmt SYSTEM PUBLIC ${fmt_include})
  # In a debug build, its `#pragma GCC optimize` breaks the SSE intrinsics that Eigen includes later.
  target_compile_options(ksweep_fmt PUBLIC "-DFMT_GCC_PRAGMA(text)=")
else()
  add_library(ksweep_fmt INTERFACE)
  target_link_libraries(ksweep_fmt INTERFACE fmt::fmt-header-only)
endif()
