# The layers of src/. ksweep_core stands for all of them.

if(KSWEEP_UNITY)
  add_library(ksweep_core STATIC)
  target_include_directories(ksweep_core PUBLIC src)
  target_link_libraries(ksweep_core PUBLIC ksweep_common)
  target_compile_options(ksweep_core PRIVATE ${source_options})
else()
  add_library(ksweep_core INTERFACE)
endif()

# Nearly every source reads these, which takes longer than compiling most of them.
set(usual_headers <algorithm> <filesystem> <functional> <map> <memory> <optional> <random> <set>
  <span> <string> <variant> <vector> <fmt/format.h>)

# add_layer(NAME USED...) builds src/NAME/. The used layers must be added before it, which rules
# out a cycle. NAME_library is set to the target that holds its sources.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  list(JOIN left_out "|" pattern)
  list(FILTER sources EXCLUDE REGEX "/src/(${pattern})")
  foreach(used IN LISTS ARGN)
    if(NOT ${used}_library)
      message(FATAL_ERROR "The layer ${name} uses ${used}, which does not stand above it.")
    endif()
  endforeach()
  if(KSWEEP_UNITY)
    target_sources(ksweep_core PRIVATE ${sources})
    set(${name}_library ksweep_core PARENT_SCOPE)
    return()
  endif()

  set(library ksweep_${name})
  set(${name}_library ${library} PARENT_SCOPE)
  add_library(${library} STATIC ${sources})
  # src/ itself is on no include path. Each layer offers a folder that holds only a link to its own.
  set(view ${PROJECT_BINARY_DIR}/layers/${name}/src)
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${view}/${name} SYMBOLIC)
  target_include_directories(${library} PUBLIC ${view})
  list(TRANSFORM ARGN PREPEND ksweep_ OUTPUT_VARIABLE used_libraries)
  target_link_libraries(${library} PUBLIC ksweep_common ${used_libraries})
  target_compile_options(${library} PRIVATE ${source_options})
  if(name STREQUAL support)
    target_precompile_headers(${library} PRIVATE ${usual_headers})
  else()
    target_precompile_headers(${library} REUSE_FROM ksweep_support)
  endif()
  target_link_libraries(ksweep_core INTERFACE ${library})
endfunction()

# Compiles a target's sources in the given folders as one unit, which reads the libraries' headers
# once. So does clang-tidy. A later call can take a sub-folder for another unit.
function(build_together target unit)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(JOIN ARGN "|" folders)
  list(FILTER sources INCLUDE REGEX "/(src|tests)/(${folders})/([^/]*/)?[^/]*$")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unit})
endfunction()
