#include "targets/command/command_times.hpp"

#include <algorithm>

#include "support/delimited.hpp"
#include "support/pattern.hpp"

namespace ksweep {

CommandTime time_from_trace(const Trace& trace) {
  if (trace.kernels.empty() || trace.lost > 0) {
    Strings reasons = trace.problems;
    if (trace.kernels.empty()) reasons.push_back(why_empty(trace));
    return {.problem = join(reasons, "; ")};
  }
  std::map<std::string, std::size_t> counts;
  double total_us = 0;
  for (const TracedKernel& kernel : trace.kernels) {
    counts[kernel.name] += kernel.times_us.size();
    total_us += kernel.quantile_us(0.5) * static_cast<double>(kernel.times_us.size());
  }
  std::size_t calls = SIZE_MAX;
  for (const auto& count : counts) calls = std::min(calls, count.second);
  return {total_us / static_cast<double>(calls)};
}

CommandTime time_from_output(const std::string& output, const CommandTiming& timing) {
  const Pattern pattern(timing.pattern);
  std::vector<double> times;
  std::size_t found = 0;
  for (const std::string& line : split(output, '\n')) {
    const auto text =
        pattern.capture(line.ends_with('\r') ? line.substr(0, line.size() - 1) : line);
    if (!text || found++ < timing.skip) continue;
    const double figure = spreadsheet_number(*text, ',').value_or(0);
    times.push_back(timing.is_rate && figure > 0 ? timing.unit_us / figure
                                                 : timing.unit_us * figure);
    if (!(times.back() > 1e-6 && times.back() < 1e15))
      return {.problem =
                  fmt::format("its output gives \"{}\", which is no time", shorten(*text, 40))};
  }
  if (!times.empty()) return {median(times)};
  return {.problem = found > 0 ? fmt::format(
                                     "all {} figures in its output were skipped; skip fewer", found)
                               : "no line of its output matches time.output"};
}

}  // namespace ksweep
