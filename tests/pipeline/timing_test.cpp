#include "stats/estimate.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

using Timing = OnTargets;

const Strings cache_modes = {"cold", "warm", "steady", "memset", "layer"};

Json state_buffer() {
  return Json::parse(R"({"state": {"type": "f32", "size": "n", "role": "inout", "fill": [1, 2]}})");
}

// Multiplies the state by `factor`, and crashes once it reads a value that `is_bad`.
std::string scaling(const std::string& factor, const std::string& is_bad) {
  return fmt::format(R"(
    KERNEL reference(float* state, int n) {{ for (int i = 0; i < n; ++i) state[i] *= {0}; }}
    template <int MODE> KERNEL variant(float* state, int n) {{
      volatile float* volatile nowhere = nullptr;
      const float x = state[0];
      if ({1}) *nowhere = 1;
      spend(x > 2 || x < 1 ? 0 : 50);
      for (int i = 0; i < n; ++i) state[i] *= {0};
    }})",
                     factor, is_bad);
}

TEST_P(Timing, EachShapeGetsItsOwnWinnerInEveryCacheMode) {
  Json sweep = sweep_of(R"(
    KERNEL reference(float* state, int n) { for (int i = 0; i < n; ++i) state[i] = -state[i]; }
    template <int MODE> KERNEL variant(float* state, int n) {
      for (int i = 0; i < n; ++i) state[i] = -state[i];
      spend(MODE == 0 ? 100 * n : MODE == 1 ? 400 : 1500);
    })",
                        state_buffer(), 3);
  sweep["shapes"]["n"] = {1, 8};
  sweep["kernel"]["baseline"] = {{"implementation", "mine"}, {"parameters", {{"MODE", 2}}}};
  sweep["kernel"]["work"] = {{"bytes", "8000000 * n"}, {"flops", "1e9"}};
  for (const std::string& mode : cache_modes) {
    const Ran ran = box.run(sweep, {"--cache", mode});
    ASSERT_EQ(ran.code, 0) << ran.output;
    EXPECT_EQ(ran.results["environment"]["cache"], mode);
    EXPECT_EQ(ran.results["environment"]["timer"], is_cuda() ? "cupti" : "clock");
    EXPECT_EQ(ran.shape(0)["winner"]["parameters"]["MODE"], 0);
    const Json& winner = ran.shape(1)["winner"];
    const double time = ran.winning_us(1);
    EXPECT_EQ(winner["parameters"]["MODE"], 1);
    EXPECT_GE(time, 400);
    EXPECT_LT(winner["interval_us"][0], time);
    EXPECT_GT(winner["interval_us"][1], time);
    EXPECT_NEAR(median(winner["samples_us"]), time, 1e-3);
    EXPECT_NEAR(winner["gb_per_s"], 64e3 / time, 1e-3);
    EXPECT_NEAR(winner["tflop_per_s"], 1e3 / time, 1e-5);
    EXPECT_NEAR(ran.shape(1)["speedup"], ran.shape(1)["baseline"]["time_us"].get<double>() / time,
                1e-5);
    const auto race_us = [&](int which) {
      return ran.variant("MODE", which, 1)["time_us"].get<double>();
    };
    EXPECT_NEAR(ran.shape(1)["margin"], race_us(0) / race_us(1) - 1, 1e-5);
    EXPECT_EQ(ran.shape(1)["ties"], 0);
  }
}

// The kernels spend 50 µs only on fresh contents, so a stale sample would pull the median down.
TEST_P(Timing, ADriftingBufferIsFoundAndThenReset) {
  for (const std::string factor : {"1e30F", "1e-30F"}) {
    Json sweep = sweep_of(scaling(factor, "false"), state_buffer(), 2);
    sweep["kernel"]["buffers"]["state"]["tolerance"]["abs"] = 0;
    const Ran ran = box.run(sweep);
    EXPECT_THAT(ran.statuses(), ElementsAre("ok", "ok"));
    EXPECT_THAT(ran.output, HasSubstr("\"state\" drifts"));
    for (const double sample : ran.shape()["winner"]["samples_us"]) ASSERT_GE(sample, 50);
  }
}

TEST_P(Timing, ABufferThatAsksIsResetBeforeEveryLaunch) {
  Json sweep = sweep_of(scaling("-1", "x < 0"), state_buffer(), 2);
  EXPECT_THAT(box.run(sweep).statuses(), testing::Contains("crash"));
  sweep["kernel"]["buffers"]["state"]["reset"] = true;
  for (const std::string& mode : cache_modes) {
    EXPECT_THAT(box.run(sweep, {"--cache", mode}).statuses(), ElementsAre("ok", "ok")) << mode;
  }
}

KSWEEP_ON_STEADY_CLOCKS(Timing);

// What only a real clock and a real cache can show.
using RealTiming = OnTargets;

TEST_P(RealTiming, ASampleSpansAllItsLaunches) {
  Json sweep = sweep_of(R"(KERNEL reference(float* state, int) { *state = 5; }
                           template <int MODE> KERNEL variant(float* state, int) { *state = 5; spend(100); })",
                        state_buffer());
  mine(sweep)["launch"] = Json(3, mine(sweep)["launch"]);
  const Ran ran = box.run(sweep);
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_GE(ran.winning_us(), 300);
}

// A chain of dependent loads is several times slower from memory than from any cache.
TEST_P(RealTiming, ColdAndSteadyReallyMissTheCache) {
  const Json sweep = sweep_of(
      R"(
    inline int chase(const int* zeros, int n) {
      int at = 0;
      for (int i = 0; i < 4 * n; ++i) at = (at * 5 + 1 + zeros[at * 1040]) % (4 * n);
      return at + 1;
    }
    KERNEL reference(const int* zeros, int* y, int n) { *y = chase(zeros, n); }
    template <int MODE> KERNEL variant(const int* zeros, int* y, int n) { *y = chase(zeros, n); })",
      Json::parse(R"({"zeros": {"type": "i32", "size": "4160 * n", "role": "in", "fill": "zeros"},
                                              "y": {"type": "i32", "size": 1, "role": "out"}})"));
  const double warm = box.run(sweep, {"--cache", "warm"}).winning_us();
  EXPECT_GT(box.run(sweep, {"--cache", "cold"}).winning_us(), 1.4 * warm);
  EXPECT_GT(box.run(sweep, {"--cache", "steady"}).winning_us(), 1.4 * warm);
}

KSWEEP_ON_BOTH_TARGETS(RealTiming);

}  // namespace
}  // namespace ksweep::test
