#pragma once

#include <set>
#include "model/results.hpp"
#include "support/files.hpp"

// What a command launched. docs/engines.md describes its file.
namespace ksweep {

inline constexpr int trace_format = 1;

struct TraceOptions {
  std::string filter{};  ///< A regular expression for names; empty for all.
  std::size_t skip = 0;  ///< The first launches of each kernel in each process.
  bool flush = false;
  std::string range{};  ///< An NVTX range, or `profiler_range`; empty for the whole run.
};

/// One kernel in one launch geometry.
struct TracedKernel {
  std::string name;
  Geometry geometry{};  ///< Its shared memory is static and dynamic together.
  std::int64_t registers = 0;
  std::vector<double> times_us{};  ///< Sorted.
  double total_us = 0;
  std::size_t in_graphs = 0;

  double quantile_us(double share) const;
};

struct Trace {
  std::vector<TracedKernel> kernels{};  ///< Most time first.
  double all_kernels_us = 0;            ///< With those that the filter left out.
  double span_us = 0;         ///< From the start of the first of those to the end of the last.
  double busy_us = 0;         ///< The part of it in which any was running.
  std::size_t processes = 0;  ///< Those that used CUDA.
  std::size_t skipped = 0;
  std::size_t filtered_out = 0;
  std::size_t outside = 0;         ///< Launches outside the range.
  std::set<std::string> ranges{};  ///< Some of the NVTX ranges that were opened.
  std::size_t lost = 0;            ///< Launches without a sound record.
  Strings problems{};              ///< Why the trace may not be whole.
};

/// Reads the files that a command's processes left in a folder.
Trace read_trace(const fs::path& folder, const TraceOptions& options);

/// Why a trace holds no kernel.
std::string why_empty(const Trace& trace, const TraceOptions& options = {});

/// `program` is the command's first word.
std::string trace_json(const Trace& trace, const TraceOptions& options, const std::string& program,
                       int exit_code);

}  // namespace ksweep
