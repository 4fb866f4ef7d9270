#include "targets/command/command_times.hpp"

#include <algorithm>

#include "support/delimited.hpp"

namespace ksweep {

CommandTime time_from_trace(const Trace& trace) {
  if (trace.kernels.empty() || trace.lost > 0) {
    Strings reasons = trace.problems;
    if (trace.kernels.empty()) reasons.push_back(why_empty(trace));
    return {.problem = join(reasons, "; ")};
  }
  std::map<std::string, std::size_t> counts;
  for (const TracedKernel& kernel : trace.kernels) counts[kernel.name] += kernel.times_us.size();
  std::size_t calls = SIZE_MAX;
  for (const auto& count : counts) calls = std::min(calls, count.second);

  CommandTime time{.count = calls + trace.skipped / counts.size()};
  for (const TracedKernel& kernel : trace.kernels) {
    // A kernel's launches within one call may differ in size, so each gets a median of its own:
    // that of its slice of the sorted times.
    const std::size_t slices = std::max<std::size_t>(kernel.times_us.size() / calls, 1);
    const double share = 1 / static_cast<double>(slices);
    const double per_call =
        static_cast<double>(kernel.times_us.size()) / static_cast<double>(calls);
    for (std::size_t i = 0; i < slices; ++i)
      time.time_us += kernel.quantile_us((static_cast<double>(i) + 0.5) * share) * share * per_call;
    time.mean_us += kernel.total_us / static_cast<double>(calls);
  }
  return time;
}

void FigureReader::read(const std::string& line) {
  if (!problem_.empty()) return;
  if (line != last_line_) last_capture_ = pattern_.capture(last_line_ = line);
  const auto& text = last_capture_;
  if (!text || found_++ < timing_->skip) return;
  const auto by_point = spreadsheet_number(*text, '.');
  const double figure = by_point ? *by_point : spreadsheet_number(*text, ',').value_or(0);
  const double time_us =
      timing_->is_rate && figure > 0 ? timing_->unit_us / figure : timing_->unit_us * figure;
  times_us_.push_back(time_us);
  if (!(time_us > 1e-6 && time_us < 1e15))
    problem_ = fmt::format("its output gives \"{}\", which is no time", shorten(*text, 40));
}

CommandTime FigureReader::time() const {
  if (!problem_.empty()) return {.problem = problem_};
  if (!times_us_.empty()) return {.time_us = median(times_us_), .count = found_};
  return {.problem =
              found_ > 0
                  ? fmt::format("all {} figures in its output were skipped; skip fewer", found_)
                  : "no line of its output matches time.output"};
}

}  // namespace ksweep
