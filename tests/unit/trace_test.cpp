// Reading what the injected library writes.

#include "trace/trace.hpp"

#include "support/sandbox.hpp"
#include "targets/command/command_times.hpp"

namespace ksweep::test {
namespace {

Trace trace_of(const Strings& processes, const TraceOptions& options = {}) {
  const Sandbox box;
  for (std::size_t i = 0; i < processes.size(); ++i) box.write(std::to_string(i), processes[i]);
  return read_trace(box.path(), options);
}

std::string launch_line(int name, int start_us, int us, int blocks = 1, int is_in_graph = 0) {
  return fmt::format("run {} {}000 {}000 {} 1 1 128 1 1 32 0 {}\n", name, start_us, start_us + us,
                     blocks, is_in_graph);
}

TEST(TraceReading, JoinsProcessesAndSkipsEachKernelsEarliestLaunches) {
  const Strings processes = {"name 0 void gemm<8>(float*, int)\n" + launch_line(0, 500, 10, 1, 1) +
                                 launch_line(0, 100, 90) + "name 1 copy\n" +
                                 launch_line(1, 600, 50) + launch_line(1, 700, 10) + "end\n",
                             "name 0 copy\nname 1 void gemm<8>(float*, int)\n" +
                                 launch_line(1, 1, 80) + launch_line(1, 200, 20) + "end\n"};
  const Trace trace = trace_of(processes, {"gemm", 1});
  ASSERT_EQ(trace.kernels.size(), 1);
  EXPECT_EQ(trace.kernels[0].name, "void gemm<8>(float*, int)");
  EXPECT_THAT(trace.kernels[0].times_us, ElementsAre(10, 20));
  EXPECT_EQ(trace.kernels[0].in_graphs, 1);
  EXPECT_TRUE(trace.problems.empty());
  const Json kernel = Json::parse(trace_json(trace, {}, "engine", 0))["kernels"][0];
  EXPECT_EQ(kernel["share"], 0.75);
  EXPECT_EQ(kernel["time_us"]["median"], 15);
  EXPECT_THAT(why_empty(trace_of(processes, {"attention"})),
              HasSubstr("none of its 6 launches matches"));
  EXPECT_THAT(why_empty(trace_of(processes, {"", 9})), HasSubstr("were skipped"));
}

TEST(TraceReading, LossesAreReportedAndGiveNoTime) {
  const std::string one = "name 0 k\n" + launch_line(0, 1, 5);
  for (const auto& [rest, report] : std::map<std::string, std::string>{
           {"dropped 7\nend\n", "7 records got dropped"},
           {"unseen 2\nend\n", "uses CUPTI itself"},
           {"run 0 0 0 1 1 1 1 1 1 1 0 0\nend\n", "no sound time"}}) {
    const Trace trace = trace_of({one + rest});
    EXPECT_THAT(trace.problems, ElementsAre(HasSubstr(report)));
    EXPECT_THAT(trace.kernels[0].times_us, ElementsAre(5));
    EXPECT_THAT(time_from_trace(trace).problem, HasSubstr(report));
  }
  EXPECT_THAT(trace_of({one + "run 0 10"}).problems,
              ElementsAre(HasSubstr("last launches may be missing")));
  EXPECT_THAT(time_from_trace(trace_of({"problem it holds CUPTI itself\n"})).problem,
              HasSubstr("holds CUPTI"));
}

TEST(CommandTimes, ACallIsEachKernelAsOftenAsItRunsPerRunOfTheRarest) {
  std::string lines = "name 0 layer\nname 1 head\n";
  for (int call = 1; call <= 3; ++call)
    lines += launch_line(0, 100 * call, 2) + launch_line(0, 100 * call + 10, 2) +
             launch_line(1, 100 * call + 20, call == 1 ? 50 : 7);
  EXPECT_DOUBLE_EQ(time_from_trace(trace_of({lines + "end\n"})).time_us, 11);
}

TEST(CommandTimes, FiguresInOutputBecomeMicroseconds) {
  const CommandTiming took{"took ([^ ]+) ms$", true, 1, 1e3};
  EXPECT_EQ(time_from_output("took 90 ms\r\nnoise\ntook 1,500.5 ms\r\n", took).time_us, 1'500'500);
  EXPECT_EQ(time_from_output("250 t/s", {"([0-9]+) t/s", true, 0, 1e6, true}).time_us, 4000);
  EXPECT_THAT(time_from_output("took 1 ms\ntook 0 ms", took).problem,
              HasSubstr("\"0\", which is no time"));
  EXPECT_THAT(time_from_output("done", took).problem, HasSubstr("no line"));
}

}  // namespace
}  // namespace ksweep::test
