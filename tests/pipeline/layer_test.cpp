// The cache mode `layer`, and programmatic dependent and cooperative launches.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

constexpr std::string_view copying = R"(
  KERNEL reference(const float* x, const float* w, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = x[i] + w[i]; }
)";

Json layer_buffers() {
  return Json::parse(
      R"({"x": {"type": "f32", "size": "n", "role": "in", "hot": true, "fill": [1, 2]},
                         "w": {"type": "f32", "size": "n", "role": "in", "fill": [1, 2]},
                         "y": {"type": "f32", "size": "n", "role": "out"}})");
}

using LayerMode = OnTargets;

TEST_P(LayerMode, TheTimeIsWhatTheVariantAddsAndNotItsNeighbours) {
  Json sweep = sweep_of(std::string(copying) + R"(
    KERNEL before(float* x, int n) { spend(300); for (int i = 0; i < n; ++i) x[i] = 5; }
    template <int MODE> KERNEL variant(const float* x, const float* w, float* y, int n) {
      spend(40 + 20 * MODE);
      for (int i = 0; i < n; ++i) y[i] = x[i] + w[i];
      if (x[0] == 5) spend(100);
    })",
                        layer_buffers(), 2);
  sweep["cache"] = "layer";
  sweep["shapes"]["n"] = 2;
  const Ran usual = box.run(sweep);
  ASSERT_THAT(usual.statuses(), ElementsAre("ok", "ok")) << usual.output;
  EXPECT_EQ(usual.results["environment"]["cache"], "layer");
  EXPECT_NEAR(usual.winning_us(), 42, 3);

  // The variant finds what the config's neighbour wrote, but only in this mode.
  sweep["kernel"]["neighbours"] = {{"source", "kernel.cpp"},
                                   {"launch", launch("before", {"x", "i32(n)"})}};
  const Ran own = box.run(sweep);
  ASSERT_THAT(own.statuses(), ElementsAre("ok", "ok")) << own.output;
  EXPECT_NEAR(own.winning_us(), 142, 4);
  EXPECT_NEAR(box.run(sweep, {"--cache", "cold"}).winning_us(), 42, 3);
}

TEST_P(LayerMode, ANeighbourThatOverrunsIsBadInputAndNoVariantsFault) {
  Json sweep = sweep_of(std::string(copying) + R"(
    KERNEL before(float* x, int n) { x[n] = 0; }
    template <int MODE> KERNEL variant(const float* x, const float* w, float* y, int n) {
      for (int i = 0; i < n; ++i) y[i] = x[i] + w[i];
    })",
                        layer_buffers());
  sweep["kernel"]["neighbours"] = {{"source", "kernel.cpp"},
                                   {"launch", launch("before", {"x", "i32(n)"})}};
  const Ran ran = box.run(sweep, {"--cache", "layer"});
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.output, AllOf(HasSubstr("neighbours"), HasSubstr("wrote outside \"x\"")));
}

TEST_P(LayerMode, VariantsFarBehindAreOnlyScreenedAndOneThatFailsLaterIsCaught) {
  Json sweep = sweep_of(std::string(copying) + R"(
    GLOBAL_DATA int launches = 0;
    template <int MODE> KERNEL variant(const float* x, const float* w, float* y, int n) {
      spend(20 + 10 * MODE);
      if (MODE == 0 && ++launches > 1) return;
      for (int i = 0; i < n; ++i) y[i] = x[i] + w[i];
    })",
                        layer_buffers(), 16);
  sweep["shapes"]["n"] = 2;
  for (const std::string mode : {"layer", "cold"}) {
    const Ran ran = box.run(sweep, {"--cache", mode});
    ASSERT_EQ(ran.code, 0) << ran.output;
    EXPECT_THAT(ran.detail(0), HasSubstr("while it was timed"));
    EXPECT_EQ(ran.shape()["winner"]["parameters"]["MODE"], 1);
    const Json& last = ran.variant("MODE", 15);
    EXPECT_EQ(last["samples"], 1);
    EXPECT_EQ(last.contains("screened"), mode == "layer");
    EXPECT_NEAR(last["time_us"], 172, 4);
  }
}

TEST(LayerConfig, OnlyAnInputIsHotAndOnlyAGpuKernelHasLaunchAttributes) {
  const Sandbox box;
  Json sweep = doubling_sweep(box);
  sweep["kernel"]["buffers"]["y"]["hot"] = true;
  Ran ran = box.run(sweep);
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.output, HasSubstr("buffers.y.hot"));
  for (const char* key : {"pdl", "cooperative"}) {
    sweep = doubling_sweep(box);
    mine(sweep)["launch"][key] = true;
    ran = box.run(sweep);
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.output, HasSubstr(std::string("launch.") + key));
  }
}

using GpuLayers = OnTargets;

TEST_P(GpuLayers, ADependentLaunchOverlapsItsNeighbourAndMustWaitForIt) {
  Json sweep = sweep_of(std::string(copying) + R"(
    KERNEL before(float* x, int n) {
      asm volatile("griddepcontrol.launch_dependents;");
      spend(100);
      for (int i = 0; i < n; ++i) x[i] = 1;
    }
    // 0: a plain launch. 1: works on its weights first. 2: never waits. 3: writes too soon.
    template <int MODE> KERNEL variant(const volatile float* x, const float* w, volatile float* y, int n) {
      const float weight = w[0];
      spend(40);
      if (MODE == 3) y[0] = weight;
      if (MODE != 2) asm volatile("griddepcontrol.wait;" ::: "memory");
      y[0] = x[0] + (MODE == 3 ? y[0] : weight);
    })",
                        layer_buffers(), 4);
  sweep["shapes"]["n"] = 1;
  sweep["kernel"]["neighbours"] = {{"source", "kernel.cpp"},
                                   {"launch", launch("before", {"x", "i32(n)"})}};
  mine(sweep)["launch"]["pdl"] = "MODE > 0";
  const Ran ran = box.run(sweep, {"--cache", "layer"});
  if (ran.output.find("sm_90") != std::string::npos) GTEST_SKIP() << "needs sm_90";
  ASSERT_THAT(ran.statuses(), ElementsAre("ok", "ok", "wrong", "wrong")) << ran.output;
  EXPECT_GT(ran.variant("MODE", 0)["time_us"], 40);
  EXPECT_LT(ran.winning_us(), 10);
  EXPECT_THAT(ran.detail(2), HasSubstr("griddepcontrol.wait"));
  EXPECT_EQ(ran.results["implementations"][0]["launch"][0]["pdl"], "MODE > 0");
}

TEST_P(GpuLayers, ACooperativeGridMaySynchroniseUnlessItCannotAllBeResident) {
  Json sweep = sweep_of(std::string(copying) + R"(
    #include <cooperative_groups.h>
    template <int MODE> KERNEL variant(const float* x, const float* w, float* y, int n) {
      if (blockIdx.x == 1) for (int i = 0; i < n; ++i) y[i] = x[i];
      cooperative_groups::this_grid().sync();
      if (blockIdx.x == 0) for (int i = 0; i < n; ++i) y[i] += w[i];
    })",
                        layer_buffers(), 2);
  mine(sweep)["launch"].update(
      {{"cooperative", true}, {"grid", "blocks_per_sm * device.sm_count + MODE"}});
  for (const char* mode : {"cold", "layer"}) {
    const Ran ran = box.run(sweep, {"--cache", mode});
    ASSERT_THAT(ran.statuses(), ElementsAre("ok", "excluded")) << ran.output;
    EXPECT_THAT(ran.detail(1), HasSubstr("cooperative"));
  }
}

TEST_P(GpuLayers, ALauncherIsTimedInAGraphOrToldWhyItCannotBe) {
  Json sweep = sweep_of("KERNEL reference(int* y, int n) { *y = n; }",
                        Json::parse(R"({"y": {"type": "i32", "size": 1, "role": "out"}})"));
  box.write(
      "launcher.cu",
      fmt::format("#include \"{}\"\n", project_file("tests/data/cuda/spend.cuh").string()) + R"(
    __global__ void nothing() {}
    __global__ void work(int* y, int n) { spend(50); *y = n; }
    extern "C" int go(int* y, int n, int way, cudaStream_t stream) {
      static cudaStream_t side = [] { cudaStream_t made; cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking); return made; }();
      nothing<<<1, 1, 0, stream>>>();
      work<<<1, 1, 0, way < 2 ? stream : way == 2 ? side : 0>>>(y, n);
      if (way == 1) cudaStreamSynchronize(stream);
      return cudaGetLastError();
    })");
  mine(sweep) = Json::parse(
      R"j({"source": "launcher.cu", "launcher": true, "parameters": {"WAY": [0, 1, 2, 3]},
                                 "launch": {"entry": "go", "args": ["y", "i32(n)", "i32(WAY)"]}})j");
  const Ran ran = box.run(sweep, {"--cache", "layer"});
  ASSERT_THAT(ran.statuses(), ElementsAre("ok", "launch_error", "launch_error", "launch_error"))
      << ran.output;
  EXPECT_NEAR(ran.winning_us(), 53, 3);
  for (const int way : {1, 2, 3}) EXPECT_THAT(ran.detail(way), HasSubstr("--cache cold"));
}

KSWEEP_ON_STEADY_CLOCKS(LayerMode);
KSWEEP_ON_DEVICES(GpuLayers, "cuda");

}  // namespace
}  // namespace ksweep::test
