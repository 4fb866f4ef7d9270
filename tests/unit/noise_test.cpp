#include "targets/native/noise.hpp"

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// A GPU whose state each test moves by hand.
class NoisyGpu : public testing::Test {
 protected:
  struct Monitor : GpuMonitor {
    explicit Monitor(const std::optional<GpuReading>* state) : state(state) {}
    std::vector<GpuReading> take_readings() override {
      return *state ? std::vector{**state} : std::vector<GpuReading>();
    }
    const std::optional<GpuReading>* state;
  };

  void sample() {
    guard.guard(10, [&] {
      clocks_sampled.push_back(gpu ? gpu->sm_mhz : 0);
      while_sampling();
    });
  }

  std::optional<GpuReading> gpu = GpuReading{2000, 2000, 2600};
  std::function<void()> while_busy = [] {};
  std::function<void()> while_resting = [] {};
  std::function<void()> while_sampling = [] {};
  std::vector<unsigned> clocks_sampled;
  Strings warnings;
  NoiseGuard guard{std::make_unique<Monitor>(&gpu),
                   {[this] { while_busy(); }, [this] { while_resting(); }}};
};

TEST_F(NoisyGpu, SamplesWaitUntilItIsAtSpeed) {
  gpu->sm_mhz = 400;
  while_busy = [&] { gpu->sm_mhz += 400; };
  sample();
  EXPECT_THAT(clocks_sampled, ElementsAre(2000));
  EXPECT_EQ(guard.take_record(warnings)->least_sm_mhz, 2000);
  EXPECT_THAT(warnings, ElementsAre());
}

TEST_F(NoisyGpu, ALockedClockIsWaitedForOnlyOnce) {
  gpu->sm_mhz = 1200;
  int steps = 0;
  while_busy = [&] { ++steps; };
  sample();
  EXPECT_GT(std::exchange(steps, 0), 0);
  sample();
  EXPECT_EQ(steps, 0);
}

TEST_F(NoisyGpu, ThrottledSamplesAreRedone) {
  while_sampling = [&] {
    if (clocks_sampled.size() == 1) gpu = {900, 2000, 2600, {"thermal"}};
  };
  while_resting = [&] { gpu = {2000, 2000, 2600}; };
  sample();
  EXPECT_EQ(clocks_sampled.size(), 2);
  const Noise noise = guard.take_record(warnings).value();
  EXPECT_EQ(noise.redone_samples, 10);
  EXPECT_EQ(noise.throttled_samples, 0);
  EXPECT_EQ(noise.least_sm_mhz, 2000);
  EXPECT_THAT(noise.throttle_reasons, ElementsAre("thermal"));
}

TEST_F(NoisyGpu, LastingThrottlingIsRedoneABoundedNumberOfTimesAndReported) {
  gpu->throttle_reasons = {"power_cap"};
  for (int batch = 0; batch < 20; ++batch) sample();
  EXPECT_EQ(clocks_sampled.size(), 24);
  EXPECT_EQ(guard.take_record(warnings)->throttled_samples, 200);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("stayed throttled (power_cap)")));
}

TEST_F(NoisyGpu, SharingAndBlindnessDrawWarnings) {
  gpu->other_processes = 2;
  sample();
  EXPECT_EQ(guard.take_record(warnings)->other_processes, 2);
  gpu.reset();
  sample();
  EXPECT_FALSE(guard.take_record(warnings));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("shared"), HasSubstr("NVML cannot be read")));
}

TEST_F(NoisyGpu, WithoutATopClockItIsWarmedUntilTheClockStopsRising) {
  gpu = {400, 0, 2600};
  while_busy = [&] { gpu->sm_mhz = std::min(gpu->sm_mhz + 400, 1600U); };
  sample();
  EXPECT_THAT(clocks_sampled, ElementsAre(1600));
}

TEST_F(NoisyGpu, OnlyWhatNoReadingGaveIsUnknown) {
  while_busy = [] { ADD_FAILURE() << "an unknown clock is not a slow one"; };
  sample();
  gpu = {.top_sm_mhz = 2000, .unknown = {"sm_mhz", "memory_mhz"}};
  sample();
  const Noise seen = guard.take_record(warnings).value();
  EXPECT_THAT(warnings, ElementsAre());
  sample();
  const Noise unseen = guard.take_record(warnings).value();
  EXPECT_THAT(unseen.unknown, ElementsAre("memory_mhz", "sm_mhz"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("does not report its clock")));
  for (const Noise& noise : {seen, seen.joined(unseen), unseen.joined(seen)}) {
    EXPECT_THAT(noise.unknown, ElementsAre());
    EXPECT_EQ(noise.least_sm_mhz, 2000);
    EXPECT_EQ(noise.memory_mhz, 2600);
  }
}

}  // namespace
}  // namespace ksweep::test
