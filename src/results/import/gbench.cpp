// Google Benchmark's --benchmark_format=json: a row for each repetition and each aggregate.

#include <fmt/format.h>

#include <cmath>

#include "results/import/benchmarks.hpp"
#include "results/json_values.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

// The rows that share a name.
struct Repetitions {
  std::vector<double> times_us;
  std::map<std::string, double> aggregates_us;
  std::size_t count = 1;
  std::optional<std::string> error;

  void add(const Json& row) {
    if (row.value("error_occurred", false)) {
      error = row.value("error_message", "");
      return;
    }
    const std::string aggregate = row.value("aggregate_name", "");
    if (row.value("skipped", false) || !(aggregate.empty() || aggregate == "median" ||
                                         aggregate == "mean" || aggregate == "stddev"))
      return;
    const std::map<std::string, double> units = {{"ns", 1e-3}, {"us", 1}, {"ms", 1e3}, {"s", 1e6}};
    const auto unit = units.find(row.value("time_unit", "ns"));
    if (unit == units.end())
      throw std::invalid_argument("the \"time_unit\" is not ns, us, ms or s");
    const Json& given = row.at("real_time");
    const double time = given.is_null() ? NAN : given.get<double>() * unit->second;
    aggregate.empty() ? times_us.push_back(time) : void(aggregates_us[aggregate] = time);
    count = row.value("repetitions", std::size_t{1});
  }

  bool was_skipped() const { return !error && times_us.empty() && aggregates_us.empty(); }

  std::optional<Estimate> time() const {
    if (error) return std::nullopt;
    if (!times_us.empty()) return time_of_samples(times_us);
    const auto aggregate = [&](const char* name) {
      return aggregates_us.contains(name) ? aggregates_us.at(name) : NAN;
    };
    return time_of_summary(aggregate(aggregates_us.contains("median") ? "median" : "mean"),
                           aggregate("stddev"), count);
  }
};

// "copy/8/width:4/real_time"
Benchmark benchmark_named(const std::string& name) {
  const std::set<std::string> suffixes = {"manual_time",    "real_time", "process_time",
                                          "iterations",     "repeats",   "min_time",
                                          "min_warmup_time"};
  const Strings parts = split(name, '/');
  Benchmark benchmark{parts[0]};
  Strings suffix;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::size_t colon = parts[i].find(':');
    if (suffixes.contains(parts[i].substr(0, colon))) {
      suffix.push_back(parts[i]);
      continue;
    }
    benchmark.shape.push_back(
        {colon == std::string::npos ? fmt::format("arg{}", i - 1) : parts[i].substr(0, colon),
         axis_value_of(parts[i].substr(colon + 1))});
  }
  benchmark.settings = {{"suffix", suffix.empty() ? "none" : join(suffix, "/")}};
  return benchmark;
}

// The context names no CPU model, and its host name and clock rate vary between equal machines.
std::string machine_in(const Json& context) {
  if (!context.contains("num_cpus")) return "";
  std::string cpus = count_of(context["num_cpus"], "CPU");
  const Json& caches = member_or_empty(context, "caches");
  if (caches.empty()) return cpus;
  return fmt::format("{} with {} of cache", cpus,
                     format_bytes(caches.back().at("size").get<double>()));
}

bool is_gbench(const Json& root) {
  return some_benchmark_has(root, "real_time") || some_benchmark_has(root, "error_occurred") ||
         (root.contains("context") && root.contains("benchmarks") && root["benchmarks"].empty());
}

BenchmarkFile read_gbench(const std::string& file, const Json& root) {
  Strings names;
  std::map<std::string, Repetitions> by_name;
  std::size_t position = 0;
  for (const Json& row : root["benchmarks"]) {
    const auto add = [&] {
      const auto [entry, is_new] =
          by_name.try_emplace(row.contains("run_name") ? row["run_name"] : row.at("name"));
      if (is_new) names.push_back(entry->first);
      entry->second.add(row);
    };
    reading(file, fmt::format("benchmarks[{}]", position++), add, gbench_format.tool);
  }
  BenchmarkFile read;
  const auto read_context = [&] {
    const Json& context = member_or_empty(root, "context");
    read.environment = {"", context.value("device", machine_in(context)),
                        context.value("timer", ""), context.value("cache", "")};
  };
  reading(file, "context", read_context, gbench_format.tool);
  for (const std::string& name : names) {
    const Repetitions& rows = by_name[name];
    if (rows.was_skipped()) continue;
    Benchmark& benchmark = read.benchmarks.emplace_back(benchmark_named(name));
    benchmark.time = rows.time();
    benchmark.error = rows.error.value_or("");
  }
  return read;
}

}  // namespace

const BenchmarkFormat gbench_format = {"Google Benchmark", is_gbench, read_gbench};

}  // namespace ksweep
