# What travels in the binary.

# Builds a module first, and gives its path to the source that embeds it, as a macro.
function(embed_module module library source macro)
  set(file ${PROJECT_BINARY_DIR}/${CMAKE_SHARED_MODULE_PREFIX}${module}${CMAKE_SHARED_MODULE_SUFFIX})
  add_dependencies(${library} ${module})
  set_source_files_properties(${source} PROPERTIES
    COMPILE_DEFINITIONS ${macro}="${file}"
    OBJECT_DEPENDS ${file}
    SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# NAME.inc holds the given files as one string literal.
function(embed_text name)
  set(text "")
  foreach(part IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${part})
    file(READ ${PROJECT_SOURCE_DIR}/${part} part_text)
    string(APPEND text "${part_text}")
  endforeach()
  string(REPLACE "#pragma once" "" text "${text}")
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "R\"ksweep(@text@)ksweep\"\n" @ONLY)
endfunction()

file(GLOB assets RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
  src/report/*.css src/report/*.js schemas/*.json examples/scale_add/*)
foreach(asset IN LISTS assets)
  cmake_path(GET asset FILENAME name)
  embed_text(${name} ${asset})
endforeach()
