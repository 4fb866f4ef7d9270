#include "device/kernel_records.hpp"

#include <random>

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

using Origin = KernelRecord::Origin;

// Sample i has i % 2 + 1 launches of i + 1 µs each, 1 µs apart.
struct Recorded {
  explicit Recorded(bool flushes) {
    for (std::size_t sample = 0; sample < 6; ++sample) {
      if (flushes) add(Origin::housekeeping, 40);
      add(Origin::sample_marker, 1, sample);
      launches.push_back(sample % 2 + 1);
      for (std::size_t i = 0; i < launches.back(); ++i) add(Origin::variant, sample + 1);
      truth.emplace_back(launches.back() * (sample + 2) - 1);
    }
    add(Origin::housekeeping, 1);
  }

  void add(Origin origin, std::uint64_t microseconds, std::size_t sample = 0) {
    const std::uint64_t start = 1000 + (records.empty() ? 0 : records.back().end_ns);
    records.push_back({origin, records.size(), start, start + 1000 * microseconds, sample});
  }

  std::vector<KernelRecord> records;
  std::vector<std::size_t> launches;
  std::vector<std::optional<double>> truth;
};

TEST(KernelRecords, ASampleSpansItsLaunchesInAnyOrderOfArrival) {
  Recorded trace(true);
  std::shuffle(trace.records.begin(), trace.records.end(), std::mt19937(1));
  EXPECT_EQ(times_from_records(trace.records, trace.launches), trace.truth);
}

TEST(KernelRecords, AMissingOrUnsoundRecordVoidsOnlyItsSample) {
  for (int damage = 0; damage < 3; ++damage) {
    Recorded trace(true);
    KernelRecord& record = trace.records[5];
    if (damage == 0) record.start_ns = 0;
    if (damage == 1) record.end_ns = record.start_ns;
    if (damage == 2) trace.records.erase(trace.records.begin() + 5);
    trace.truth[1].reset();
    EXPECT_EQ(times_from_records(trace.records, trace.launches), trace.truth);
  }
}

TEST(KernelRecords, NoLossEverGivesAWrongTime) {
  std::mt19937 random(7);
  int kept = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    Recorded trace(trial % 2 == 0);
    std::erase_if(trace.records, [&](const KernelRecord& /*unused*/) { return random() % 4 == 0; });
    const auto times = times_from_records(trace.records, trace.launches);
    for (std::size_t i = 0; i < times.size(); ++i) {
      ASSERT_EQ(times[i].value_or(*trace.truth[i]), trace.truth[i]) << "trial " << trial;
      kept += times[i] ? 1 : 0;
    }
  }
  EXPECT_GT(kept, 3000);
}

}  // namespace
}  // namespace ksweep::test
