// Reading what the injected library writes.

#include "trace/trace.hpp"

#include <deque>

#include "results/kernel_names.hpp"
#include "results/stored_trace.hpp"
#include "support/sandbox.hpp"
#include "targets/command/call_counts.hpp"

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

TEST(TraceReading, GroupsGeometriesAndCountsOverlappingKernelsOnce) {
  const Trace trace = trace_of({"name 0 gemm\nname 1 copy\n" + launch_line(0, 100, 30) +
                                launch_line(0, 110, 30, 2) + launch_line(1, 1060, 40) + "end\n"});
  const StoredTrace stored = read_stored_trace("", Json::parse(trace_json(trace, {}, "engine", 0)));
  EXPECT_THAT(stored.idle_text(), HasSubstr("idle for 92.0%"));
  Strings rows;
  for (const Strings& row : stored.rows(9)) rows.push_back(row[0] + " " + row[6] + row[9]);
  EXPECT_THAT(rows, ElementsAre("share gridkernel", "60.0% gemm", "30.0% 1  geometry 1 of 2",
                                "30.0% 2  geometry 2 of 2", "40.0% 1copy"));
}

TEST(TraceReading, SaysWhyARangeHoldsNothing) {
  const auto why = [](const std::string& range, const std::string& lines) {
    const TraceOptions options{.range = range};
    return why_empty(trace_of({"outside 2\noutside 5\n" + lines + "end\n"}, options), options);
  };
  EXPECT_THAT(why("decod", "range decode\nrange 7 prefill\n"),
              AllOf(HasSubstr("none of its 7 launches"), HasSubstr("did you mean \"decode\"")));
  EXPECT_THAT(why("7 prefill", "range 7 prefill\n"), HasSubstr("open it around a launch"));
  EXPECT_THAT(why("decode", ""), HasSubstr("opened no NVTX range"));
}

TEST(TraceReading, ShortNamesKeepWhatTellsKernelsApart) {
  const std::string map = "void at::(anonymous namespace)::map<4, at::Functor<";
  EXPECT_THAT(distinct_short_names({map + "Add, float> >(int)", map + "Add, Half> >(int)",
                                    map + "Mul, float> >(int)", "void norm<1, 2>(float*)",
                                    "void norm<2, 1>(float*)", "nvjet_tst_64x8", ""}),
              ElementsAre("map<…Add, float…>", "map<…Half…>", "map<…Mul…>", "norm", "norm #2",
                          "nvjet_tst_64x8", ""));
}

TEST(TraceReading, CompareAndReportTakeTheFile) {
  const Sandbox box;
  for (const int us : {10, 20}) {
    std::string lines = "name 0 gemm\nname 1 <b>copy\n";
    for (int i = 1; i < 30; ++i)
      lines += launch_line(0, 100 * i, us, us) + launch_line(1, 100 * i + 50, 5);
    box.write(fmt::format("{}.json", us), trace_json(trace_of({lines + "end\n"}), {}, "engine", 0));
  }
  EXPECT_THAT(box.ksweep({"compare", "10.json", "20.json", "-o", "out.json"}).verdicts(),
              testing::UnorderedElementsAre("unsure", "slower"));
  const fs::path released = project_file("tests/data/release/format-1/trace.json");
  ASSERT_EQ(box.ksweep({"report", "20.json", released, "-o", "report"}).code, 0);
  EXPECT_THAT(box.read("report/index.html"),
              AllOf(HasSubstr("gemm takes the most time of 2 kernels: 80.0%"), HasSubstr("<svg"),
                    HasSubstr("spin takes"), Not(HasSubstr("<b>copy"))));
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

TEST(CommandTimes, UnequalLaunchesWithinACallAllCount) {
  std::string lines = "name 0 chunk\nname 1 head\n";
  for (int start = 1000; start <= 5000; start += 1000) {
    lines += launch_line(0, start, 90) + launch_line(0, start + 100, 5) +
             launch_line(0, start + 200, 5) + launch_line(1, start + 300, 1);
  }
  EXPECT_DOUBLE_EQ(time_from_trace(trace_of({lines + "end\n"})).time_us, 101);
}

CommandTime time_from_lines(const Strings& lines, const CommandTiming& timing) {
  FigureReader figures(timing);
  for (const std::string& line : lines) figures.read(line);
  return figures.time();
}

TEST(CommandTimes, FiguresInOutputBecomeMicroseconds) {
  const CommandTiming took{"took ([^ ]+) ms$", true, 1, 1e3};
  EXPECT_EQ(time_from_lines({"took 90 ms", "noise", "took 1,500.5 ms"}, took).time_us, 1'500'500);
  EXPECT_EQ(time_from_lines({"took 90 ms", "took 0,5 ms"}, took).time_us, 500);
  EXPECT_EQ(time_from_lines({"250 t/s"}, {"([0-9]+) t/s", true, 0, 1e6, true}).time_us, 4000);
  EXPECT_THAT(time_from_lines({"took 1 ms", "took 0 ms"}, took).problem,
              HasSubstr("\"0\", which is no time"));
  EXPECT_THAT(time_from_lines({"done"}, took).problem, HasSubstr("no line"));
}

class CountingLaunches : public testing::Test {
 protected:
  // A traced run of so many calls, each of which launches one kernel for each of these times.
  static CommandTime run_of(int calls, const std::vector<int>& parts_us) {
    std::string lines = "name 0 k\n";
    int start = 0;
    for (int call = 0; call < calls; ++call) {
      for (const int us : parts_us) lines += launch_line(0, start += 1000, us);
    }
    return time_from_trace(trace_of({lines + "end\n"}, {"", 3}));
  }

  // The first sample of each variant, given the runs of each.
  std::vector<double> round(const std::map<VariantId, std::vector<CommandTime>>& runs) {
    std::deque<Candidate> candidates;
    std::vector<VariantRuns> all;
    for (const auto& [id, times] : runs)
      all.push_back({&candidates.emplace_back(Candidate{&kernel, nullptr, id}), {}, times});
    std::vector<double> first;
    for (const Samples& samples : counts.samples_of(all, warnings))
      first.push_back(std::round(samples.times_us.at(0)));
    return first;
  }

  Kernel kernel;
  CallCounts counts;
  std::set<std::string> warnings;
};

TEST_F(CountingLaunches, SplitWorkIsTimedWhole) {
  EXPECT_THAT(round({{0, {run_of(20, {100})}}, {1, {run_of(20, {90})}}}), ElementsAre(100, 90));
  EXPECT_THAT(warnings, ElementsAre());
  EXPECT_THAT(round({{2, {run_of(20, {60, 60})}}, {3, {run_of(20, {100, 5, 5})}}}),
              ElementsAre(120, 110));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("each is timed for all of its launches")));
}

TEST_F(CountingLaunches, AVariantThatComesLaterWithFewerIsOnTheSameScale) {
  EXPECT_THAT(round({{0, {run_of(20, {60, 60})}}}), ElementsAre(60));
  EXPECT_THAT(round({{0, {run_of(20, {60, 60})}}, {1, {run_of(20, {100})}}}), ElementsAre(60, 50));
}

TEST_F(CountingLaunches, StatedCallsHoldWithoutASecondVariant) {
  kernel.timing.calls = 20;
  EXPECT_THAT(round({{0, {run_of(20, {60, 60})}}}), ElementsAre(120));
}

TEST_F(CountingLaunches, ALoopThatRunsForASetTimeIsTimedPerLaunch) {
  EXPECT_THAT(round({{0, {run_of(10, {100}), run_of(11, {100})}}, {1, {run_of(20, {50})}}}),
              ElementsAre(100, 50));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("from run to run")));
  counts = {};
  warnings.clear();
  kernel.timing.calls_vary = true;
  EXPECT_THAT(round({{0, {run_of(10, {100})}}, {1, {run_of(20, {50})}}}), ElementsAre(100, 50));
  EXPECT_THAT(warnings, ElementsAre());
}

}  // namespace
}  // namespace ksweep::test
