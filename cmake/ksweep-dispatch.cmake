# ksweep_dispatch_header(<target> OUTPUT <name.hpp> RESULTS <file>... [OPTIONS <flag>...])
#
# Fits a dispatch table whenever the results change, and lets <target> include it by its name.
# OPTIONS go to `ksweep export`, as in OPTIONS --max-regret 1% --namespace engine.
function(ksweep_dispatch_header target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "OUTPUT" "RESULTS;OPTIONS")
  if(NOT given_OUTPUT OR NOT given_RESULTS OR given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: ksweep_dispatch_header(<target> OUTPUT <name.hpp> RESULTS <file>... [OPTIONS <flag>...])")
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/ksweep_tables/${target})
  add_custom_command(OUTPUT ${folder}/${given_OUTPUT}
    COMMAND ksweep::ksweep export ${given_RESULTS} --format cpp -o ${folder}/${given_OUTPUT} ${given_OPTIONS}
    DEPENDS ksweep::ksweep ${given_RESULTS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}/${given_OUTPUT})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
