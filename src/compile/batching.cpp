#include "compile/batching.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace ksweep {
namespace {

// Past this, sharing the front end's work gains little and results arrive late.
constexpr std::size_t most_entries_per_batch = 32;

std::size_t divide_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

}  // namespace

std::size_t batch_count(std::size_t entries, std::size_t source_entries, std::size_t cores) {
  // Whole waves, so that the last one leaves no core idle.
  const std::size_t source_batches =
      cores * divide_up(source_entries, cores * most_entries_per_batch);
  return std::min(entries, divide_up(entries * source_batches, source_entries));
}

// Neighbouring variants cost about the same, so each batch takes one of every run of them. Each run
// is shuffled, or a batch could get the same value of a parameter every time.
std::vector<std::vector<std::size_t>> deal(std::size_t entries, std::size_t batches) {
  std::vector<std::vector<std::size_t>> dealt(batches);
  std::vector<std::size_t> order(batches);
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random;
  for (std::size_t i = 0; i < entries; ++i) {
    if (i > 0 && i % batches == 0) std::shuffle(order.begin(), order.end(), random);
    dealt[order[i % batches]].push_back(i);
  }
  return dealt;
}

}  // namespace ksweep
