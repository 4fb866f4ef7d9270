#pragma once

#include <nlohmann/json.hpp>

#include "model/results.hpp"
#include "support/json.hpp"

// Times that another benchmarking tool wrote.
namespace ksweep {

struct Benchmark {
  std::string kernel;
  Bindings shape{};
  /// How it was run. Two sides need not agree on these to be compared.
  Bindings settings{};
  std::optional<Estimate> time{};
  std::string error{};  ///< Why it has no time, where the tool says.
};

struct BenchmarkFile {
  Environment environment{};
  std::vector<Benchmark> benchmarks{};
};

struct BenchmarkFormat {
  const char* tool;
  bool (*matches)(const Json& root);
  /// Throws InputError.
  BenchmarkFile (*read)(const std::string& file, const Json& root);
};

extern const BenchmarkFormat gbench_format;
extern const BenchmarkFormat nvbench_format;
extern const BenchmarkFormat pytest_benchmark_format;
extern const BenchmarkFormat llama_bench_format;
extern const BenchmarkFormat trace_benchmark_format;

/// Null for a file of none of those tools.
const BenchmarkFormat* benchmark_format(const Json& root);

// For the readers.

/// Whether some item of the list "benchmarks" has the key.
bool some_benchmark_has(const Json& root, const char* key);

/// An integer where the text is exactly one, and else the text.
Value axis_value_of(const std::string& text);

/// These two give nothing for what is no time, such as 0 or NaN.
std::optional<Estimate> time_of_samples(const std::vector<double>& samples_us);
std::optional<Estimate> time_of_summary(double centre_us, double deviation_us, std::size_t count);

}  // namespace ksweep
