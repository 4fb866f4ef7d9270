// pytest-benchmark's --benchmark-json and --benchmark-save. Times are in seconds.

#include <fmt/format.h>

#include <cmath>

#include "results/import/benchmarks.hpp"
#include "results/json_values.hpp"

namespace ksweep {
namespace {

// An object among the parameters is written with its address, which changes from run to run. Such
// a test goes by pytest's id for it instead.
Bindings test_shape(const Json& row, const std::string& id) {
  Bindings shape;
  for (const auto& [name, value] : member_or_empty(row, "params").items()) {
    const std::string text = to_token(value_from_json(value));
    if (value.is_structured() || text.starts_with("UNSERIALIZABLE[")) return {{"id", id}};
    shape.push_back({name, axis_value_of(text)});
  }
  return shape.empty() && !id.empty() ? Bindings{{"id", id}} : shape;
}

// Saved files have no samples. Among many rounds a few are far too slow, so their spread is taken
// from the quartiles.
std::optional<Estimate> test_time(const Json& stats) {
  constexpr std::size_t least_for_quartiles = 8;
  constexpr double normal_quartile_range = 1.349;
  const std::size_t rounds = stats.value("rounds", std::size_t{1});
  const auto microseconds = [&](const char* key) {
    return 1e6 * optional_at<double>(stats, key).value_or(NAN);
  };
  return time_of_summary(microseconds("median"),
                         rounds >= least_for_quartiles && stats.contains("iqr")
                             ? microseconds("iqr") / normal_quartile_range
                             : microseconds("stddev"),
                         rounds);
}

// "test_sum.py::TestBig::test_sum[100-f32]"
Benchmark read_test(const Json& row) {
  const std::string name = row.contains("fullname") ? row["fullname"] : row.at("name");
  const std::size_t file_end = name.find("::");
  const std::size_t open = name.find('[', file_end == std::string::npos ? 0 : file_end);
  const std::string id =
      open == std::string::npos ? "" : name.substr(open + 1, name.size() - open - 2);
  Benchmark benchmark{name.substr(0, open), test_shape(row, id)};
  if (const Json& options = member_or_empty(row, "options"); options.contains("timer"))
    benchmark.settings.push_back({"timer", value_from_json(options["timer"])});
  benchmark.time = test_time(row.at("stats"));
  return benchmark;
}

bool is_pytest_benchmark(const Json& root) {
  return root.contains("machine_info") && member_or_empty(root, "benchmarks").is_array();
}

BenchmarkFile read_pytest_benchmark(const std::string& file, const Json& root) {
  BenchmarkFile read;
  for (const Json& row : root["benchmarks"]) {
    const auto add = [&] { read.benchmarks.push_back(read_test(row)); };
    reading(file, fmt::format("benchmarks[{}]", read.benchmarks.size()), add,
            pytest_benchmark_format.tool);
  }
  const Json& cpu = member_or_empty(root["machine_info"], "cpu");
  if (const Json& model = member_or_empty(cpu, "brand_raw"); model.is_string())
    read.environment.device = model;
  return read;
}

}  // namespace

const BenchmarkFormat pytest_benchmark_format = {"pytest-benchmark", is_pytest_benchmark,
                                                 read_pytest_benchmark};

}  // namespace ksweep
