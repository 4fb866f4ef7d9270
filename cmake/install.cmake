# What `cmake --install` and CPack carry, and what a project that adds this one gets.

add_executable(ksweep::ksweep ALIAS ksweep)
include(cmake/ksweep-dispatch.cmake)

add_custom_command(TARGET ksweep POST_BUILD
  COMMAND ksweep completion bash > ${PROJECT_BINARY_DIR}/ksweep.bash
  COMMAND ksweep completion fish > ${PROJECT_BINARY_DIR}/ksweep.fish
  BYPRODUCTS ksweep.bash ksweep.fish)

# The binary finds its sweeps relative to itself, so these two places are fixed.
install(TARGETS ksweep EXPORT ksweep-targets RUNTIME DESTINATION bin)
install(DIRECTORY configs examples kernels schemas sweeps DESTINATION share/ksweep
  USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/ksweep)
install(FILES README.md LICENSE DESTINATION share/doc/ksweep)
install(FILES ${PROJECT_BINARY_DIR}/ksweep.bash DESTINATION share/bash-completion/completions RENAME ksweep)
install(FILES ${PROJECT_BINARY_DIR}/ksweep.fish DESTINATION share/fish/vendor_completions.d)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(ksweep-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(EXPORT ksweep-targets NAMESPACE ksweep:: DESTINATION share/cmake/ksweep)
install(FILES cmake/ksweep-config.cmake cmake/ksweep-dispatch.cmake
  ${PROJECT_BINARY_DIR}/ksweep-config-version.cmake DESTINATION share/cmake/ksweep)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Benchmark and autotune GPU kernels")
  set(CPACK_PACKAGE_CONTACT "The ksweep project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, git")
  include(CPack)
endif()
