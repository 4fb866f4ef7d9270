// llama-bench's -o json and -o jsonl: a flat object for each test.

#include <fmt/format.h>

#include "results/import/benchmarks.hpp"
#include "results/json_values.hpp"

namespace ksweep {
namespace {

// Versions and forks add options, so every key that is not known to be something else is one.
bool is_llama_option(const std::string& key) {
  const Strings others = {"build_commit", "build_number", "cpu_info",       "gpu_info",
                          "model_type",   "model_size",   "model_n_params", "test_time"};
  return !contains(others, key) && !key.ends_with("_ns") && !key.ends_with("_ts");
}

Benchmark read_llama_test(const Json& test) {
  Benchmark benchmark{test.value("model_type", "llama-bench")};
  for (const char* axis : {"n_prompt", "n_gen", "n_depth"})
    benchmark.shape.push_back({axis, test.value(axis, std::int64_t{0})});
  for (const auto& [key, value] : test.items()) {
    if (!is_llama_option(key) || find_value(benchmark.shape, key) != nullptr) continue;
    // Some switches are true or false in one version, and numbers in another.
    benchmark.settings.push_back({key, value.is_boolean()
                                           ? Value(std::int64_t{value.get<bool>() ? 1 : 0})
                                           : axis_value_of(to_token(value_from_json(value)))});
  }
  auto samples = test.value("samples_ns", std::vector<double>());
  if (samples.empty()) samples.push_back(test.at("avg_ns"));
  for (double& sample : samples) sample /= 1e3;
  benchmark.time = time_of_samples(samples);
  return benchmark;
}

// JSON Lines of one test are just an object.
bool is_llama_bench(const Json& root) {
  const Json& first = root.is_array() && !root.empty() ? root[0] : root;
  return first.contains("avg_ns") && first.contains("n_prompt");
}

BenchmarkFile read_llama_bench(const std::string& file, const Json& root) {
  BenchmarkFile read;
  for (const Json& test : root.is_array() ? root : Json::array({root})) {
    const auto add = [&] {
      read.benchmarks.push_back(read_llama_test(test));
      const std::string gpu = test.value("gpu_info", "");
      read.environment.device = gpu.empty() ? test.value("cpu_info", "") : gpu;
    };
    reading(file, fmt::format("[{}]", read.benchmarks.size()), add, llama_bench_format.tool);
  }
  return read;
}

}  // namespace

const BenchmarkFormat llama_bench_format = {"llama-bench", is_llama_bench, read_llama_bench};

}  // namespace ksweep
