// Microbenchmarks of ksweep's own hot paths. Most run at two sizes, a factor of ten apart, and
// report the most memory that it held.

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <cstdlib>
#include <random>

#include "gdn_decode_table.hpp"
#include "model/scopes.hpp"
#include "results/write_results.hpp"
#include "space/space.hpp"
#include "support/synthetic.hpp"
#include "tune/run_sweep.hpp"

namespace {

// Everything here runs on one thread.
std::int64_t held_bytes = 0;
std::int64_t peak_bytes = 0;

}  // namespace

void* operator new(std::size_t bytes) {
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  held_bytes += static_cast<std::int64_t>(malloc_usable_size(memory));
  peak_bytes = std::max(peak_bytes, held_bytes);
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  held_bytes -= static_cast<std::int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

namespace ksweep::test {
namespace {

const Strings requirements = {"P1 * P2 <= 64", "(P0 + P1 + n) % 4 != 0"};

template <typename Work>
void measure(benchmark::State& state, const Work& work) {
  const std::int64_t before = peak_bytes = held_bytes;
  while (state.KeepRunning()) benchmark::DoNotOptimize(work());
  state.counters["peak_bytes"] = static_cast<double>(peak_bytes - before);
}

Kernel kernel_with(std::int64_t combinations) {
  return grid_kernel({static_cast<std::size_t>(combinations / 100), 10, 10}, requirements);
}

Results tune(const Sweep& sweep, const TuneOptions& options = {}) {
  SyntheticTarget target([](std::int64_t n, const Candidate& candidate) {
    return 10 + static_cast<double>((candidate.id + n) * 7919 % 1000);
  });
  Progress silent;
  Journal none;
  TimeLedger ledger;
  return run_sweep(sweep, target, options, {silent, none, ledger});
}

void enumerate_combinations(benchmark::State& state) {
  const Kernel kernel = kernel_with(state.range());
  const Space space(kernel);
  measure(state, [&] { return Constraints(space, shape_scope({{"n", 1}}, {})).enumerate(); });
}

void race_variants(benchmark::State& state) {
  const Sweep sweep = synthetic_sweep(kernel_with(state.range()), 1);
  measure(state, [&] { return tune(sweep); });
}

void race_shapes(benchmark::State& state) {
  const Sweep sweep = synthetic_sweep(kernel_with(100), state.range());
  measure(state, [&] { return tune(sweep); });
}

void search_shapes(benchmark::State& state) {
  const Sweep sweep = synthetic_sweep(kernel_with(100'000), state.range());
  measure(state, [&] { return tune(sweep, {.strategy = Strategy::random, .budget = 20}); });
}

void model_search_combinations(benchmark::State& state) {
  const auto first = static_cast<std::size_t>(state.range() / 10'000'000);
  const Sweep sweep = synthetic_sweep(grid_kernel({first, 10, 10, 100, 100, 10}, requirements), 1);
  measure(state, [&] { return tune(sweep, {.strategy = Strategy::model, .budget = 200}); });
}

void write_variants(benchmark::State& state) {
  const Results results = tune(synthetic_sweep(kernel_with(state.range()), 1));
  measure(state, [&] { return results_text(results); });
}

// On batches that no branch predictor can learn, with head counts that the compiler cannot see.
void select_decode(benchmark::State& state) {
  std::mt19937 random(0);
  std::vector<gdn_decode::Shape> shapes(1 << 16);
  for (gdn_decode::Shape& shape : shapes) shape.batch = 1 + random() % (1 << random() % 10);
  for (std::size_t i = 0; state.KeepRunning(); ++i) {
    auto variant = gdn_decode::select(shapes[i % (1 << 16)]);
    benchmark::DoNotOptimize(variant);
  }
}

BENCHMARK(select_decode);
BENCHMARK(enumerate_combinations)->Arg(100'000)->Arg(1'000'000);
BENCHMARK(race_variants)->Arg(10'000)->Arg(100'000);
BENCHMARK(race_shapes)->Arg(100)->Arg(1'000);
BENCHMARK(search_shapes)->Arg(100)->Arg(1'000);
BENCHMARK(model_search_combinations)->Arg(100'000'000)->Arg(1'000'000'000);
BENCHMARK(write_variants)->Arg(10'000)->Arg(100'000);

}  // namespace
}  // namespace ksweep::test

BENCHMARK_MAIN();
