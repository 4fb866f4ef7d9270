#include "compare/other_tools.hpp"

#include <algorithm>

namespace ksweep {
namespace {

// The benchmarks of one kernel and shape, on each side.
using Namesakes = std::array<std::vector<Benchmark*>, 2>;

std::set<std::string> varying_settings(const Namesakes& sides) {
  std::set<std::string> varying;
  for (const std::vector<Benchmark*>& side : sides) {
    std::map<std::string, Value> first;
    for (const Benchmark* benchmark : side) {
      for (const auto& [name, value] : benchmark->settings) {
        if (first.try_emplace(name, value).first->second != value) varying.insert(name);
      }
    }
  }
  return varying;
}

void settle(const Namesakes& sides, Comparison& comparison) {
  const std::set<std::string> varying = varying_settings(sides);
  if (!sides[0].empty() && !sides[1].empty()) {
    for (const auto& [name, in_a] : sides[0][0]->settings) {
      const Value* in_b = find_value(sides[1][0]->settings, name);
      if (in_b != nullptr && !varying.contains(name))
        comparison.note_difference(name, to_token(in_a), to_token(*in_b));
    }
  }
  for (const std::vector<Benchmark*>& side : sides) {
    std::map<std::string, std::int64_t> counts;
    for (Benchmark* benchmark : side) {
      Bindings& shape = benchmark->shape;
      std::copy_if(benchmark->settings.begin(), benchmark->settings.end(),
                   std::back_inserter(shape),
                   [&](const Binding& setting) { return varying.contains(setting.name); });
      // What a file holds twice is paired in order.
      const std::int64_t count = ++counts[key_of({"", shape})];
      if (count > 1) shape.push_back({"repeat", count});
    }
  }
}

}  // namespace

void settle_settings(BenchmarkFile& a, BenchmarkFile& b, Comparison& comparison) {
  std::map<std::string, Namesakes> by_shape;
  for (const std::size_t side : {0, 1}) {
    for (Benchmark& benchmark : (side == 0 ? a : b).benchmarks)
      by_shape[key_of({benchmark.kernel, benchmark.shape})][side].push_back(&benchmark);
  }
  for (const auto& entry : by_shape) settle(entry.second, comparison);
}

std::vector<Results> results_of(const BenchmarkFile& file) {
  std::map<std::string, Results> kernels;
  for (const Benchmark& benchmark : file.benchmarks) {
    Results& results = kernels[benchmark.kernel];
    results.kernel = benchmark.kernel;
    results.environment = file.environment;
    ShapeResult& shape = results.shapes.emplace_back(ShapeResult{benchmark.shape});
    if (benchmark.time) {
      shape.winner = Finalist{{}, *benchmark.time};
    } else {
      shape.variants.push_back(
          {{},
           {Status::launch_error,
            benchmark.error.empty() ? "it has no time above 0" : benchmark.error}});
    }
  }
  std::vector<Results> all;
  for (auto& kernel : kernels) all.push_back(std::move(kernel.second));
  return all;
}

}  // namespace ksweep
