#include "trace/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <sstream>

#include "results/json_values.hpp"
#include "support/pattern.hpp"
#include "support/printable.hpp"
#include "support/suggest.hpp"
#include "support/units.hpp"
#include "trace/journal_format.hpp"

namespace ksweep {
namespace {

class TraceReader {
 public:
  explicit TraceReader(const TraceOptions& options)
      : options_(&options), filter_(options.filter.empty() ? "^" : options.filter) {}

  void read_process(const fs::path& file) {
    ++trace_.processes;
    names_.clear();
    runs_.clear();
    bool is_settled = false;
    std::ifstream lines(file);
    // A last line without its end was torn.
    for (std::string line; std::getline(lines, line) && !lines.eof();)
      is_settled |= read_line(line);
    if (!is_settled) {
      problems_.insert(
          "a process was killed, ended by _exit or is still running, so its last launches may be "
          "missing");
    }
    // Buffers arrive in any order.
    std::sort(runs_.begin(), runs_.end(),
              [](const Run& a, const Run& b) { return a.start < b.start; });
    std::map<std::size_t, std::size_t> seen;
    for (const Run& run : runs_) add(run, seen[run.name]++);
  }

  Trace finish() {
    measure_busy_time();
    for (auto& [key, kernel] : kernels_) {
      std::sort(kernel.times_us.begin(), kernel.times_us.end());
      kernel.total_us = std::accumulate(kernel.times_us.begin(), kernel.times_us.end(), 0.0);
      trace_.kernels.push_back(std::move(kernel));
    }
    std::stable_sort(
        trace_.kernels.begin(), trace_.kernels.end(),
        [](const TracedKernel& a, const TracedKernel& b) { return a.total_us > b.total_us; });
    const auto note = [&](std::size_t count, std::string_view noun, std::string_view rest) {
      trace_.lost += count;
      if (count > 0) problems_.insert(count_of(count, noun) + std::string(rest));
    };
    note(dropped_, "record", " got dropped, for lack of room");
    note(unseen_, "kernel",
         " ran without a record: the command uses CUPTI itself; turn its own profiler off");
    note(unfinished_, "kernel",
         " had no sound time, as when a process ends without waiting for the GPU");
    trace_.problems.assign(problems_.begin(), problems_.end());
    return std::move(trace_);
  }

 private:
  struct Run {
    std::size_t name = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::array<std::int64_t, 8> launch{};  // Grid, block, registers and shared memory.
    bool is_in_graph = false;
  };

  // Kernels of several streams or processes may overlap.
  void measure_busy_time() {
    if (intervals_.empty()) return;
    std::sort(intervals_.begin(), intervals_.end());
    std::int64_t busy_ns = 0;
    std::int64_t covered = 0;
    for (const auto& [start, end] : intervals_) {
      busy_ns += std::max<std::int64_t>(0, end - std::max(start, covered));
      covered = std::max(covered, end);
    }
    trace_.busy_us = static_cast<double>(busy_ns) / 1e3;
    trace_.span_us = static_cast<double>(covered - intervals_[0].first) / 1e3;
  }

  // True when nothing more is to be expected of the process.
  bool read_line(const std::string& line) {
    std::istringstream words(line);
    std::string kind;
    std::size_t number = 0;
    words >> kind;
    const auto rest = [&] {
      std::string text;
      std::getline(words >> std::ws, text);
      return text;
    };
    if (kind == "problem") problems_.insert("in a process of the command: " + rest());
    if (kind == "problem" || kind == "end") return true;
    if (kind == "range") trace_.ranges.insert(rest());
    if (!(words >> number)) return false;
    if (kind == "dropped") dropped_ += number;
    if (kind == "outside") trace_.outside += number;
    if (kind == "unseen") unseen_ += number;
    if (kind == "name") {
      const std::string name = rest();
      names_[number] = {name, filter_.matches(name)};
    }
    if (kind != "run") return false;
    Run run{number};
    words >> run.start >> run.end;
    for (std::int64_t& figure : run.launch) words >> figure;
    words >> run.is_in_graph;
    if (words && names_.contains(number) && run.start > 0 && run.end > run.start) {
      runs_.push_back(run);
    } else {
      ++unfinished_;
    }
    return false;
  }

  void add(const Run& run, std::size_t earlier) {
    const auto& [name, matches] = names_.at(run.name);
    if (earlier < options_->skip) {
      ++(matches ? trace_.skipped : trace_.filtered_out);
      return;
    }
    const double time_us = static_cast<double>(run.end - run.start) / 1e3;
    trace_.all_kernels_us += time_us;
    intervals_.emplace_back(run.start, run.end);
    if (!matches) {
      ++trace_.filtered_out;
      return;
    }
    const auto& at = run.launch;
    const auto [place, is_new] = kernels_.try_emplace({name, at});
    TracedKernel& kernel = place->second;
    if (is_new)
      kernel = {name, {{at[0], at[1], at[2]}, {at[3], at[4], at[5]}, {1, 1, 1}, at[7]}, at[6]};
    kernel.times_us.push_back(time_us);
    kernel.in_graphs += run.is_in_graph ? 1 : 0;
  }

  const TraceOptions* options_;
  Pattern filter_;
  Trace trace_;
  std::map<std::pair<std::string, std::array<std::int64_t, 8>>, TracedKernel> kernels_;
  std::set<std::string> problems_;
  std::vector<std::pair<std::int64_t, std::int64_t>> intervals_;
  std::size_t dropped_ = 0;
  std::size_t unseen_ = 0;
  std::size_t unfinished_ = 0;
  // Of the process being read.
  std::map<std::size_t, std::pair<std::string, bool>> names_;
  std::vector<Run> runs_;
};

std::string range_advice(const Trace& trace, const TraceOptions& options) {
  if (options.range == profiler_range) return "call it before them, in the process that launches";
  if (trace.ranges.contains(options.range)) return "open it around a launch, or a graph's replay";
  if (trace.ranges.empty()) return "it opened no NVTX range";
  return suggest(options.range, {trace.ranges.begin(), trace.ranges.end()});
}

}  // namespace

double TracedKernel::quantile_us(double share) const {
  const double position = share * static_cast<double>(times_us.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(times_us[below], times_us[std::min(below + 1, times_us.size() - 1)],
                   position - static_cast<double>(below));
}

Trace read_trace(const fs::path& folder, const TraceOptions& options) {
  TraceReader reader(options);
  for (const auto& file : fs::directory_iterator(folder)) reader.read_process(file.path());
  return reader.finish();
}

std::string why_empty(const Trace& trace, const TraceOptions& options) {
  if (trace.processes == 0)
    return "the command launched no kernel: none of its processes started CUDA";
  if (trace.skipped > 0)
    return fmt::format("all {} matching launches were skipped; skip fewer", trace.skipped);
  if (trace.filtered_out > 0)
    return fmt::format("none of its {} launches matches the filter", trace.filtered_out);
  if (trace.outside > 0) {
    return single_line(fmt::format("none of its {} launches is inside the range \"{}\"; {}",
                                   trace.outside, options.range, range_advice(trace, options)));
  }
  return trace.problems.empty() ? "the command started CUDA, but launched no kernel"
                                : "no launch was recorded";
}

std::string trace_json(const Trace& trace, const TraceOptions& options, const std::string& program,
                       int exit_code) {
  Strings kernels;
  for (const TracedKernel& kernel : trace.kernels) {
    Json times = {{"mean", rounded(kernel.total_us / static_cast<double>(kernel.times_us.size()))}};
    for (const auto& [name, share] : {std::pair("min", 0.0),
                                      {"p10", 0.1},
                                      {"median", 0.5},
                                      {"p90", 0.9},
                                      {"p99", 0.99},
                                      {"max", 1.0}})
      times[name] = rounded(kernel.quantile_us(share));
    kernels.push_back(one_line({{"name", kernel.name},
                                {"grid", kernel.geometry.grid},
                                {"block", kernel.geometry.block},
                                {"registers", kernel.registers},
                                {"shared_memory", kernel.geometry.shared_memory},
                                {"count", kernel.times_us.size()},
                                {"in_graphs", kernel.in_graphs},
                                {"total_us", rounded(kernel.total_us, 10)},
                                {"share", rounded(kernel.total_us / trace.all_kernels_us, 4)},
                                {"time_us", times}}));
  }
  Strings warnings = trace.problems;
  if (trace.kernels.empty()) warnings.push_back(why_empty(trace, options));
  Strings lines = member_lines({{"format", trace_format},
                                {"program", fs::path(program).filename()},
                                {"exit_code", exit_code},
                                {"filter", options.filter},
                                {"range", options.range},
                                {"skip", options.skip},
                                {"flush_l2", options.flush},
                                {"processes", trace.processes},
                                {"complete", trace.problems.empty()},
                                {"lost_launches", trace.lost},
                                {"span_us", rounded(trace.span_us, 10)},
                                {"busy_us", rounded(trace.busy_us, 10)},
                                {"warnings", warnings}});
  lines.push_back("\"kernels\": " + json_block("[]", kernels, 1));
  return json_block("{}", lines, 0) + "\n";
}

}  // namespace ksweep
