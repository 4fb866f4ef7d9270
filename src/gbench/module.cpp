#include <benchmark/benchmark.h>

#include <algorithm>

#include "gbench/bridge.hpp"

namespace ksweep {
namespace {

void run_case(benchmark::State& state, const BridgeCase* one) {
  state.SetLabel(one->label);
  if (const auto problem = one->prepare()) {
    state.SkipWithError(problem->c_str());
    return;
  }
  std::vector<double> times_us;
  auto left = static_cast<std::size_t>(state.max_iterations);
  for (; state.KeepRunning(); --left) {
    if (times_us.empty()) times_us = one->sample(left);
    if (times_us.empty()) {
      state.SkipWithError(one->prepare().value_or("the timer gave no time").c_str());
      return;
    }
    state.SetIterationTime(times_us.back() / 1e6);
    times_us.pop_back();
  }
  if (one->bytes)
    state.SetBytesProcessed(static_cast<std::int64_t>(*one->bytes) * state.iterations());
}

}  // namespace

extern "C" long ksweep_google_benchmark(const BridgeJob& job) {
  // A flush costs many times a short kernel, so the library's half second would take minutes.
  std::vector<std::string> words = {"ksweep bench", "--benchmark_min_time=" KSWEEP_GBENCH_MIN_TIME};
  words.insert(words.end(), job.flags.begin(), job.flags.end());
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return -1;

  for (const auto& [key, value] : job.context) benchmark::AddCustomContext(key, value);
  for (const BridgeCase& one : job.cases) {
    benchmark::RegisterBenchmark(one.name.c_str(), run_case, &one)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  return static_cast<long>(benchmark::RunSpecifiedBenchmarks());
}

}  // namespace ksweep
