// Cards, drivers and toolkits other than this machine's, played by scripts and stand-in libraries.

#include "compile/cuda/cuda_compiler.hpp"
#include "results/read_results.hpp"
#include "results/write_results.hpp"
#include "support/error.hpp"
#include "support/python.hpp"
#include "support/stand_ins.hpp"

namespace ksweep::test {
namespace {

TEST(CoarseTimer, TheRaceTellsApartKernelsThatShareATick) {
  const Sandbox box;
  box.use_script({{"tick_us", 1.024},
                  {"time_us", "(spent == 20 ? 2.4 : spent == 220 ? 2.2 : 9) + 0.02 * noise"}});
  Json sweep = doubling_sweep(box, 3);
  sweep["shapes"]["n"] = {1, 2, 3, 4};
  const Ran ran = box.run(sweep);
  ASSERT_EQ(ran.code, 0) << ran.output;
  for (std::size_t at = 0; at < 4; ++at) {
    const Json& winner = ran.shape(at)["winner"];
    EXPECT_EQ(winner["parameters"]["MODE"], 1);
    EXPECT_NEAR(ran.winning_us(at), 2.2, 0.05);
    EXPECT_NEAR(winner["interval_us"][1], ran.winning_us(at), 0.033);
    EXPECT_LE(ran.variant("MODE", 2, at)["samples"], 8);
  }
}

TEST(CoarseTimer, ATableLosesNoMoreThanWithAFineOne) {
  const Sandbox box;
  Results results = read_results(project_file("results/h100/fp4_quantize.json.gz"));
  const auto rules_with = [&](double tick_us) {
    results.environment.tick_us = tick_us;
    box.write("a.json", results_text(results));
    return box.ksweep({"export", "a.json", "-o", "out.json"})
        .results.at("devices")
        .front()
        .at("rules");
  };
  EXPECT_EQ(rules_with(1.024), rules_with(0.032));
}

class StandInCard : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_toolkit()) GTEST_SKIP() << "no CUDA toolkit";
    build_stand_in(box, "driver", "driver/libcuda.so.1", "src/device/cuda/driver.hpp");
    build_stand_in(box, "nvml", "driver/libnvidia-ml.so.1");
    box.write("work.cu", "extern \"C\" __global__ void work(float*, int) {}");
    box.write("sweep.json", R"j({"format": 1, "kernel": {"name": "work", "shape": {"n": 1},
      "buffers": {"x": {"type": "f32", "size": "n", "role": "inout"}}, "work": {"bytes": 1000, "flops": "1e9"},
      "implementations": {"mine": {"source": "work.cu",
        "launch": {"entry": "work", "grid": 1, "block": 1, "args": ["x", "i32(n)"]}}}}})j");
  }

  // `card` holds variables of tests/data/stand_ins/driver.cpp.
  Ran on(const Strings& card, const Strings& arguments) {
    box.environment = card;
    box.environment.push_back("LD_LIBRARY_PATH=" + box.path("driver").string());
    return box.ksweep(arguments);
  }

  Ran run(const Strings& card) {
    return on(card, {"run", "sweep.json", "--timer", "events", "--no-verify", "-o", "out.json"});
  }

  // Returns the variable that chooses the toolkit.
  std::string add_nvrtc(const std::string& root, const std::string& file) {
    build_stand_in(box, "nvrtc", root + "/" + file, "src/compile/cuda/nvrtc_library.hpp");
    return "CUDA_HOME=" + box.path(root).string();
  }

  Sandbox box;
};

TEST_F(StandInCard, APythonFunctionIsTimedByItsKernelsAlone) {
  use_python(box, {"numpy"});
  if (IsSkipped()) return;
  box.write("cupy.py", try_read_file("tests/data/stand_ins/cupy.py").value());
  box.write("ops.py", R"(import cupy
def variant(x, MODE):
    cupy.launch("work")
    if MODE == 1: return x + 1
    if MODE == 2: raise ValueError
)");
  Json sweep = Json::parse(box.read("sweep.json"));
  mine(sweep) = Json::parse(
      R"({"python": "ops.py:variant", "arrays": "cupy", "parameters": {"MODE": [0, 1, 2]}})");
  box.write("sweep.json", sweep.dump());
  const Ran ran = run(Strings(box.environment));
  ASSERT_THAT(ran.statuses(), ElementsAre("ok", "ok", "launch_error"));
  for (const int mode : {0, 1}) EXPECT_NEAR(ran.variant("MODE", mode)["time_us"], 2.3, 0.04);
}

TEST_F(StandInCard, TheTickIsThatOfTheTimerInUse) {
  for (const int tick_ns : {32, 1000, 1024}) {
    const Ran ran = run({fmt::format("STAND_IN_TICK_NS={}", tick_ns)});
    ASSERT_EQ(ran.code, 0) << ran.output;
    EXPECT_EQ(ran.results["environment"]["tick_us"], tick_ns / 1e3);
    EXPECT_NEAR(ran.winning_us(), 2.3, 0.05);
  }
}

TEST_F(StandInCard, WhatNvmlCannotTellIsNullAndWarnedOf) {
  EXPECT_THAT(run({}).output, Not(HasSubstr("NVML")));
  const Ran wsl = run({"STAND_IN_SITUATION=wsl"});
  EXPECT_THAT(wsl.output, HasSubstr("NVML does not report other users"));
  EXPECT_EQ(wsl.shape()["noise"].at("other_processes"), nullptr);
  EXPECT_EQ(wsl.shape()["noise"]["sm_mhz"][0], 1500);

  const Ran mute = run({"STAND_IN_SITUATION=mute"});
  for (const char* key : {"sm_mhz", "memory_mhz", "throttle_reasons"})
    EXPECT_EQ(mute.shape()["noise"].at(key), nullptr) << key;
  EXPECT_EQ(results_text(read_results(box.path("out.json"))), box.read("out.json"));
  box.ksweep({"report", "out.json", "-o", "site"});
  EXPECT_THAT(box.read("site/index.html"), HasSubstr("SM unknown, memory unknown"));
}

TEST_F(StandInCard, CeilingsAreKeptBesideADesktopButNotBesideAnMpsClient) {
  EXPECT_THAT(run({"STAND_IN_SITUATION=mps shared"}).output, HasSubstr("the GPU is shared"));
  EXPECT_FALSE(fs::exists(box.path("cache/ceilings")));
  const Ran desktop = run({"STAND_IN_SITUATION=desktop"});
  EXPECT_THAT(desktop.output, AllOf(HasSubstr("draws graphics"), Not(HasSubstr("is shared"))));
  EXPECT_EQ(desktop.shape()["noise"].at("graphics_processes"), 2);
  EXPECT_FALSE(fs::is_empty(box.path("cache/ceilings")));
}

TEST_F(StandInCard, AnIntegratedGpuMayUseThePageCachesMemory) {
  const std::string little_free = "STAND_IN_FREE_BYTES=1000";
  EXPECT_TRUE(run({little_free}).shape().contains("skipped"));
  EXPECT_THAT(run({little_free, "STAND_IN_INTEGRATED=1"}).statuses(), ElementsAre("ok"));
}

TEST_F(StandInCard, NoMatrixCeilingIsClaimedWhereTheProbeFallsShortOfIt) {
  try {
    make_cuda_compiler("sm_100a");
  } catch (const MachineError& error) {
    GTEST_SKIP() << error.what();
  }
  EXPECT_GT(run({"STAND_IN_ARCH=120"}).results["environment"]["ceilings"]["matrix_tflop_per_s"], 0);
  const Ran ran = run({"STAND_IN_ARCH=100"});
  EXPECT_THAT(ran.output, AllOf(HasSubstr("matrix not measured"), Not(HasSubstr("ABOVE"))));
  box.ksweep({"report", "out.json", "-o", "site"});
  EXPECT_THAT(box.read("site/index.html"), HasSubstr("highest rate seen"));
}

TEST_F(StandInCard, AnUnknownArchitectureIsToldWhatWorks) {
  const Ran ran = run({"STAND_IN_ARCH=190"});
  EXPECT_EQ(ran.code, 3);
  EXPECT_THAT(ran.output, AllOf(HasSubstr("cannot build for sm_190a"), HasSubstr("CUDA_HOME")));
  const Ran counters = on({"STAND_IN_ARCH=107"}, {"counters"});
  EXPECT_EQ(counters.code, 3);
  EXPECT_THAT(counters.output, HasSubstr("the nearest is --arch sm_103"));
  for (const auto& [name, hint] : {std::pair("sm_107a", "the nearest is --arch sm_103"),
                                   {"sm_70", "the nearest is --arch sm_75"},
                                   {"8.6", "did you mean sm_86?"},
                                   {"compute_90", "did you mean sm_90?"},
                                   {"hopper", "The known ones are sm_75"}}) {
    const Ran checked = box.ksweep({"check", "sweep.json", "--arch", name});
    EXPECT_EQ(checked.code, 2);
    EXPECT_THAT(checked.output, HasSubstr(hint));
  }
}

// The stand-in cannot build for sm_120, so the refusal tells which NVRTC was found.
TEST_F(StandInCard, CudaHomeWinsOverTheLoaderInAnyLayoutAndRelease) {
  const Strings check = {"check", "sweep.json", "--arch", "sm_120"};
  add_nvrtc("driver", "libnvrtc.so.13");
  for (const auto& [root, file] : {std::pair("whole", "lib64/libnvrtc.so.13"),
                                   {"older", "lib/libnvrtc.so.12"},
                                   {"wheels", "cuda_nvrtc/lib/libnvrtc.so.12"},
                                   {"newer wheels", "cu13/lib/libnvrtc.so.13"}}) {
    const Ran ran = on({add_nvrtc(root, file)}, check);
    EXPECT_EQ(ran.code, 3);
    EXPECT_THAT(ran.output, AllOf(HasSubstr(fmt::format("{}/{})", root, file)),
                                  HasSubstr("set CUDA_HOME to CUDA 12.8 or later")));
  }
}

TEST_F(StandInCard, AnOlderDriverGetsItsOwnReleaseOrIsToldWhatItNeeds) {
  const std::string home = add_nvrtc("toolkit", "lib/libnvrtc.so.13");
  const Ran mismatched = run({home, "STAND_IN_DRIVER=12040"});
  EXPECT_EQ(mismatched.code, 3);
  EXPECT_THAT(mismatched.output,
              HasSubstr("libnvrtc.so.13 is of CUDA 13, but the driver supports only CUDA 12.4"));
  add_nvrtc("toolkit", "lib/libnvrtc.so.12");
  const Ran matched = run({home, "STAND_IN_DRIVER=12040"});
  ASSERT_EQ(matched.code, 0) << matched.output;
  EXPECT_EQ(matched.results["environment"]["compiler"], "NVRTC 12.4");
  EXPECT_THAT(run({home, "STAND_IN_DRIVER=12020"}).output,
              HasSubstr("supports CUDA 12.2, and ksweep needs 12.4"));
}

TEST_F(StandInCard, CountersUseTheMetricsBesideTheirCupti) {
  const Strings home = {"CUDA_HOME=" + box.path("toolkit").string()};
  const Strings list = {"counters", "--arch", "sm_90"};
  build_stand_in(box, "nvperf_host", "toolkit/lib/libnvperf_host.so");
  build_stand_in(box, "cupti", "toolkit/lib/libcupti.so.12",
                 "src/device/cupti/metric_catalogue.hpp");
  EXPECT_EQ(on(home, list).output, "0 metrics of GH100\n");
  // Before CUDA 12.6, CUPTI lacks these calls.
  build_stand_in(box, "nvperf_host", "toolkit/lib/libcupti.so.12");
  EXPECT_THAT(on(home, list).output, HasSubstr("need the CUPTI of CUDA 12.6 or later"));
}

}  // namespace
}  // namespace ksweep::test
