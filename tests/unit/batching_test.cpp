#include "compile/batching.hpp"

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// When the last of 16 cores is done, if each takes the next batch as it becomes free.
double finish_time(const std::vector<std::vector<double>>& costs_by_source) {
  std::vector<double> cores(16);
  for (const std::vector<double>& costs : costs_by_source) {
    for (const auto& batch : deal(costs.size(), batch_count(costs.size(), costs.size(), 16))) {
      double& core = *std::min_element(cores.begin(), cores.end());
      for (const std::size_t entry : batch) core += costs[entry];
    }
  }
  return *std::max_element(cores.begin(), cores.end());
}

TEST(Batching, AFewCostlyEntriesAreSpreadOverAllCores) {
  EXPECT_EQ(finish_time({std::vector(128, 1.0), std::vector(16, 10.0)}), 18);
}

TEST(Batching, ACostlyValueOfAParameterIsSpreadOverTheBatches) {
  std::vector<double> costs;
  for (int i = 0; i < 160; ++i) costs.push_back(i % 4 == 0 ? 9 : 1);
  // Dealt in turn, four batches would take 90. The mean is 30.
  EXPECT_LE(finish_time({costs}), 60);
}

TEST(Batching, UnitsOfOneSourceShareItsBatches) {
  EXPECT_EQ(batch_count(10, 160, 16), 1);
  EXPECT_EQ(batch_count(150, 150, 16), 16);
  EXPECT_EQ(batch_count(150, 150, 2), 6);
}

TEST(Batching, EveryEntryIsInOneBatchOfAFairSize) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 300; ++trial) {
    const std::size_t entries = 1 + random() % 300;
    const std::size_t of_source = entries + random() % 2 * (random() % 300);
    const std::size_t cores = 1 + random() % 20;
    std::vector<int> taken(entries);
    for (const auto& batch : deal(entries, batch_count(entries, of_source, cores))) {
      EXPECT_FALSE(batch.empty());
      EXPECT_LE(batch.size(), std::min<std::size_t>(32, (of_source + cores - 1) / cores));
      for (const std::size_t entry : batch) ++taken.at(entry);
    }
    EXPECT_THAT(taken, testing::Each(1));
  }
}

}  // namespace
}  // namespace ksweep::test
