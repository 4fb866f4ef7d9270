// nvbench's --json: each benchmark has states, and each state has summaries that go by tags.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/import/benchmarks.hpp"
#include "results/json_values.hpp"
#include "support/number.hpp"

namespace ksweep {
namespace {

// nvbench writes its numbers as strings. NaN where the state has no such summary.
double summary_value(const Json& state, const std::string& tag) {
  for (const Json& summary : member_or_empty(state, "summaries")) {
    if (summary.at("tag") != tag) continue;
    for (const Json& item : member_or_empty(summary, "data")) {
      if (item.at("name") == "value")
        return whole_text_as<double>(to_token(value_from_json(item.at("value")))).value_or(NAN);
    }
  }
  return NAN;
}

// The mean, since only newer versions write a median, and two sides must give the same statistic.
void read_state_time(const Json& state, Benchmark& benchmark) {
  for (const auto& [measurement, clock] :
       {std::pair("cold", "gpu"), std::pair("batch", "gpu"), std::pair("cpu_only", "cpu")}) {
    const std::string time = fmt::format("nv/{}/time/{}/", measurement, clock);
    const double mean_us = 1e6 * summary_value(state, time + "mean");
    const double count = summary_value(state, fmt::format("nv/{}/sample_size", measurement));
    benchmark.time =
        time_of_summary(mean_us, mean_us * summary_value(state, time + "stdev/relative"),
                        count > 1 && count < 1e15 ? static_cast<std::size_t>(count) : 1);
    if (!benchmark.time) continue;
    benchmark.settings.push_back({"measurement", measurement});
    return;
  }
}

// Nothing for a state that the benchmark chose to skip.
std::optional<Benchmark> read_state(const std::string& kernel, const Json& state) {
  Benchmark benchmark{.kernel = kernel, .error = state.value("skip_reason", "")};
  // A state that throws is recorded as skipped too.
  const bool is_skipped = state.value("is_skipped", false);
  if (is_skipped && !benchmark.error.starts_with("Unexpected error")) return std::nullopt;
  for (const Json& axis : member_or_empty(state, "axis_values")) {
    benchmark.shape.push_back(
        {axis.at("name"), axis_value_of(to_token(value_from_json(axis.at("value"))))});
  }
  if (const auto device = optional_at<std::int64_t>(state, "device"))
    benchmark.settings.push_back({"device_id", *device});
  if (!is_skipped) read_state_time(state, benchmark);
  return benchmark;
}

// The file lists every device of the machine, whether or not it was used.
std::string devices_used(const Json& root, const std::vector<Benchmark>& benchmarks) {
  Strings names;
  for (const Json& device : member_or_empty(root, "devices")) {
    const Binding id{"device_id", device.at("id").get<std::int64_t>()};
    const bool is_used = std::any_of(benchmarks.begin(), benchmarks.end(), [&](const auto& one) {
      return !one.settings.empty() && one.settings[0] == id;
    });
    const std::string name = device.at("name");
    if (is_used && !contains(names, name)) names.push_back(name);
  }
  return join(names, " and ");
}

// Files from before 2022 have no "meta", and another layout.
bool is_nvbench(const Json& root) {
  return root.contains("meta") && some_benchmark_has(root, "states");
}

BenchmarkFile read_nvbench(const std::string& file, const Json& root) {
  BenchmarkFile read;
  std::size_t position = 0;
  for (const Json& row : root["benchmarks"]) {
    const auto add = [&] {
      for (const Json& state : row.at("states")) {
        if (auto benchmark = read_state(row.at("name"), state))
          read.benchmarks.push_back(std::move(*benchmark));
      }
    };
    reading(file, fmt::format("benchmarks[{}]", position++), add, nvbench_format.tool);
  }
  const auto name_devices = [&] { read.environment.device = devices_used(root, read.benchmarks); };
  reading(file, "devices", name_devices, nvbench_format.tool);
  return read;
}

}  // namespace

const BenchmarkFormat nvbench_format = {"nvbench", is_nvbench, read_nvbench};

}  // namespace ksweep
