# The report's styles and script travel in the binary as strings.

foreach(asset plot.css page.css page.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/report/${asset})
  file(READ ${PROJECT_SOURCE_DIR}/src/report/${asset} asset_text)
  file(CONFIGURE OUTPUT generated/${asset}.inc CONTENT "R\"ksweep(\n@asset_text@)ksweep\"\n" @ONLY)
endforeach()
target_include_directories(ksweep_core PRIVATE ${PROJECT_BINARY_DIR}/generated)
