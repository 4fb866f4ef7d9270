# Text that travels in the binary: NAME.inc holds the given files as one string literal.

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
target_include_directories(ksweep_core PRIVATE ${PROJECT_BINARY_DIR}/generated)
