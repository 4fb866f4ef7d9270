include(${CMAKE_CURRENT_LIST_DIR}/ksweep-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/ksweep-dispatch.cmake)
