// What only the CUDA target has.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

using GpuOnly = OnTargets;

const Json one_integer = Json::parse(R"({"y": {"type": "i32", "size": 1, "role": "out"}})");

constexpr const char* writes_n = R"(
    KERNEL reference(int* y, int n) { *y = n; }
    template <int MODE> __global__ void __launch_bounds__(128) variant(int* y, int n) { *y = n; })";

TEST_P(GpuOnly, BadLaunchesMarkTheirVariantAlone) {
  Json sweep = sweep_of(writes_n, one_integer);
  const std::vector<std::array<std::string, 3>> cases = {
      {R"({"block": 256})", "launch_error", "launch bounds"},
      {R"({"grid": 0})", "launch_error", "grid x is 0"},
      {R"({"grid": 3, "cluster": 2})", "launch_error", "the launch failed"},
      {R"({"args": ["y"]})", "launch_error", "takes 2 arguments"},
      {R"j({"args": ["y", "i64(n)"]})j", "launch_error", "args[1] has 8 bytes"},
      {R"({"block": [64, 32]})", "excluded", "2048 threads"},
      {R"({"grid": [1, 70000]})", "excluded", "grid y is 70000"},
      {R"({"shared_memory": "device.max_smem + 1"})", "excluded", "shared memory"},
      {R"({"shared_memory": "device.max_smem"})", "ok", ""},
      {R"({"grid": 4, "cluster": 2})", "ok", ""}};
  for (const auto& one : cases) {
    Json changed = mine(sweep);
    changed["launch"].update(Json::parse(one[0]));
    sweep["kernel"]["implementations"][one[0]] = changed;
  }
  const Ran ran = box.run(sweep);
  ASSERT_EQ(ran.code, 0) << ran.output;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(ran.statuses()[i + 1], cases[i][1]) << cases[i][0];
    EXPECT_THAT(ran.detail(i + 1), HasSubstr(cases[i][2]));
  }
}

TEST_P(GpuOnly, TheGridMayUseTheBuiltVariantsOccupancy) {
  Json sweep = sweep_of(writes_n, one_integer);
  mine(sweep)["launch"].update({{"grid", "blocks_per_sm * device.sm_count"},
                                {"shared_memory", "device.max_smem / 3 + 1024"}});
  const Ran ran = box.run(sweep);
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_EQ(ran.shape()["winner"]["launch"][0]["grid"][0],
            2 * ran.results["environment"]["facts"]["device.sm_count"].get<int>());
  EXPECT_GT(ran.results["builds"][0]["registers"], 0);
}

TEST_P(GpuOnly, EventsAreUsedOnlyWhenAskedAndCostMore) {
  const Json sweep = sweep_of(writes_n, one_integer);
  const Ran events = box.run(sweep, {"--timer", "events"});
  ASSERT_EQ(events.code, 0) << events.output;
  EXPECT_EQ(events.results["environment"]["timer"], "events");
  EXPECT_GT(events.winning_us(), box.run(sweep).winning_us());
}

TEST_P(GpuOnly, PinnedLinesDoNotSurviveTheFlush) {
  const Ran ran = box.run_file(project_file("tests/data/cuda/pinned.json"));
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_GT(ran.winning_us(1), 0.9 * ran.winning_us(0));
}

TEST_P(GpuOnly, AShapeWhoseCopiesDoNotFitIsSkipped) {
  Json sweep = sweep_of(writes_n, one_integer);
  sweep["kernel"]["buffers"]["big"] = {{"type", "u8"}, {"size", "n << 30"}, {"role", "in"}};
  sweep["shapes"]["n"] = {70, 1};
  const Ran ran = box.run(sweep);
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.shape(0).value("skipped", ""), HasSubstr("GiB"));
  EXPECT_THAT(ran.statuses(1), ElementsAre("ok"));
}

TEST_P(GpuOnly, ClocksAreRecordedAndASecondUserIsNoticed) {
  const Json sweep = sweep_of(writes_n, one_integer);
  const Ran alone = box.run(sweep);
  ASSERT_EQ(alone.code, 0) << alone.output;
  const Json& noise = alone.shape().at("noise");
  EXPECT_GT(noise["sm_mhz"][0], 300);

  const Descriptor log = memory_file();
  const Child other(box.command({"run", project_file("bench/probes/spin.json"), "--shape",
                                 "us=1,1000", "--samples", "100000", "-o", "other.json"}),
                    log.get());
  ASSERT_TRUE(
      eventually([&] { return read_part(log.get(), 0, 9999).find("[1/2]") != std::string::npos; }));
  const Ran shared = box.run(sweep);
  EXPECT_GT(shared.shape().at("noise")["other_processes"], noise["other_processes"]);
  EXPECT_THAT(shared.output, HasSubstr("the GPU is shared"));
}

TEST_P(GpuOnly, SamplesFallOnTheTickThatWasFound) {
  for (const char* timer : {"cupti", "events"}) {
    const Ran ran = box.run(sweep_of(writes_n, one_integer), {"--timer", timer, "--samples", "50"});
    ASSERT_EQ(ran.code, 0) << ran.output;
    const double tick_us = ran.results["environment"]["tick_us"];
    if (ran.results["environment"]["facts"]["device.arch"] == 90) EXPECT_EQ(tick_us, 0.032);
    int on_a_tick = 0;
    for (const double sample : ran.shape()["winner"]["samples_us"])
      on_a_tick += std::abs(std::remainder(sample, tick_us)) < 0.003 ? 1 : 0;
    EXPECT_GE(on_a_tick, 30) << timer;
  }
}

TEST_P(GpuOnly, ABudgetSearchesPartOfTheDecodeSpace) {
  const Ran ran = box.run_file(project_file("sweeps/gdn_decode.json"),
                               {"--budget", "24", "--shape", "batch=1,8,64"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_THAT(ran.statuses(i), AllOf(testing::Each("ok"),
                                       testing::SizeIs(AllOf(testing::Ge(22), testing::Le(24)))));
    EXPECT_FALSE(ran.shape(i)["baseline"].is_null());
  }
}

INSTANTIATE_TEST_SUITE_P(On, GpuOnly, testing::Values("cuda"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ksweep::test
