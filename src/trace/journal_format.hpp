#pragma once

#include <string_view>

// How the injected library is told what to do, and how it answers: each process appends lines to a
// file of its own in the folder.
//
//   name NUMBER TEXT
//   run NUMBER START_NS END_NS GRID_X Y Z BLOCK_X Y Z REGISTERS SHARED_BYTES IS_IN_GRAPH
//   dropped COUNT     records that CUPTI had no room for
//   unseen COUNT      launches of which no record came
//   outside COUNT     launches outside the range that was asked for
//   range TEXT        the name of an NVTX range that the process opened
//   problem TEXT      what went wrong in this process
//   end
namespace ksweep::trace_variables {

inline constexpr const char* folder = "KSWEEP_TRACE_FOLDER";
inline constexpr const char* cupti =
    "KSWEEP_TRACE_CUPTI";  ///< For a process that has not loaded one.
inline constexpr const char* flush = "KSWEEP_TRACE_FLUSH";  ///< The kernels to flush L2 for.
inline constexpr const char* range = "KSWEEP_TRACE_RANGE";

}  // namespace ksweep::trace_variables

namespace ksweep {

/// As a range, it means from that call to cudaProfilerStop.
inline constexpr std::string_view profiler_range = "cudaProfilerStart";

}  // namespace ksweep
