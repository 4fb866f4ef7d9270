// Launchers that try to get work past the timer.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

using LauncherStreams = OnTargets;

TEST_P(LauncherStreams, WorkOnAnyStreamAndUnderAnyNameIsTimedAndUnjoinedWorkIsFlagged) {
  Json sweep = sweep_of("KERNEL reference(int* y, int n) { *y = n; }",
                        Json::parse(R"({"y": {"type": "i32", "size": 1, "role": "out"}})"));
  box.write(
      "launcher.cu",
      fmt::format("#include \"{}\"\n", project_file("tests/data/cuda/spend.cuh").string()) + R"(
    __global__ void nothing() {}
    extern "C" __global__ void ksweep_begin_sample(int* y, int n) { spend(200); *y = n; }
    extern "C" int go(int* y, int n, int way, cudaStream_t stream) {
      static cudaStream_t side = [] { cudaStream_t made; cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking); return made; }();
      static cudaEvent_t event = [] { cudaEvent_t made; cudaEventCreateWithFlags(&made, cudaEventDisableTiming); return made; }();
      nothing<<<1, 1, 0, stream>>>();
      if (way == 1 || way == 3) cudaEventRecord(event, stream), cudaStreamWaitEvent(side, event);
      ksweep_begin_sample<<<1, 1, 0, way == 0 || way == 2 ? stream : way == 5 ? 0 : side>>>(y, n);
      if (way == 1) cudaEventRecord(event, side), cudaStreamWaitEvent(stream, event);
      if (way == 2) cudaStreamSynchronize(stream);
      return cudaGetLastError();
    })");
  // Sound: on the stream, forked and joined, synchronised. Not: never joined, never ordered, and on
  // the default stream.
  mine(sweep) = Json::parse(
      R"j({"source": "launcher.cu", "launcher": true, "parameters": {"WAY": [0, 1, 2, 3, 4, 5]},
                                "launch": {"entry": "go", "args": ["y", "i32(n)", "i32(WAY)"]}})j");
  for (const char* timer : {"cupti", "events"}) {
    const Ran ran = box.run(sweep, {"--timer", timer});
    ASSERT_THAT(ran.statuses(), AllOf(testing::SizeIs(6), testing::Each("ok"))) << ran.output;
    for (int way = 0; way < 6; ++way) {
      EXPECT_GE(ran.variant("WAY", way)["time_us"], 200) << timer << " " << way;
      EXPECT_EQ(ran.variant("WAY", way).contains("hazard"), way >= 3) << timer << " " << way;
    }
    EXPECT_THAT(ran.output, AllOf(HasSubstr("mine WAY=3 forks work to another stream"),
                                  HasSubstr("WAY=4 works on another stream")));
  }
}

KSWEEP_ON_DEVICES(LauncherStreams, "cuda");

}  // namespace
}  // namespace ksweep::test
