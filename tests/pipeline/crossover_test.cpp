// From a sweep to a table and back: --refine, --validate, `ksweep bench` and the example engine.

#include "dispatch/export/formats.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// MODE 0 has little to set up, MODE 1 does little per element but needs an even n, and MODE 2 is
// never the best. The first two cross between 14 and 15.
class Crossover : public OnTargets {
 protected:
  Json crossing(int set_up_us = 1300) const {
    Json sweep = sweep_of(fmt::format(R"(
        KERNEL reference(int* y, int n) {{ *y = n; }}
        template <int MODE> KERNEL variant(int* y, int n) {{
          *y = n;
          spend(MODE == 0 ? 100 * n : MODE == 1 ? {} + 10 * n : 1500 + 100 * n);
        }})",
                                      set_up_us),
                          Json::parse(R"({"y": {"type": "i32", "size": 1, "role": "out"}})"), 3);
    mine(sweep)["require"] = {"MODE != 1 || n % 2 == 0"};
    sweep["shapes"]["n"] = {2, 8, 22, 40};
    sweep["cache"] = "warm";
    return sweep;
  }

  std::string export_table() const {
    return box.ksweep({"export", "out.json", "-o", "table.json"}).output;
  }
};

TEST_P(Crossover, RefiningPinsTheSwitchWhereBothWinnersAreAllowed) {
  const Ran ran = box.run(crossing(), {"--refine"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  std::vector<int> sizes;
  for (const Json& shape : ran.results["shapes"]) sizes.push_back(shape["shape"]["n"]);
  EXPECT_THAT(sizes, ElementsAre(2, 8, 14, 16, 18, 22, 40));
  EXPECT_THAT(export_table(), HasSubstr("2 rules and 2 variants"));
  const DeviceTable table = read_table(box.path("table.json")).devices[0];
  for (const std::int64_t n : {1, 14, 15, 16, 17, 100, 101}) {
    EXPECT_EQ(table.variants[table.select({{"n", n}}).value()].name.text(),
              n > 14 && n % 2 == 0 ? "mine MODE=1" : "mine MODE=0");
  }
}

TEST_P(Crossover, ValidationMeasuresUnseenShapesAndFailsAStaleTable) {
  Json sweep = crossing();
  sweep["shapes"]["n"] = {10, 20};
  box.run(sweep);
  export_table();
  const Ran fresh = box.run(sweep, {"--validate", "table.json", "--max-regret", "15%"});
  EXPECT_EQ(fresh.code, 0) << fresh.output;
  EXPECT_EQ(fresh.results["validation"]["shapes"].size(), 9);

  const Ran stale = box.run(crossing(100), {"--validate", "table.json", "--shape", "n=10,12"});
  EXPECT_EQ(stale.code, 1);
  ASSERT_EQ(stale.results["shapes"].size(), 1);
  EXPECT_GT(stale.results["validation"]["worst_regret"], 2);
  EXPECT_GE(stale.variant("MODE", 0)["samples"], 12);
  EXPECT_EQ(box.ksweep({"run", "sweep.json", "--validate", "table.json", "-o", "table.json"}).code,
            2);
}

TEST_P(Crossover, ValidationFindsAPickThatIsRightOnlyAtRoundShapes) {
  Json sweep = sweep_of(R"(
      KERNEL reference(int* y, int n) { *y = n; }
      template <int MODE> KERNEL variant(int* y, int n) { *y = MODE == 0 ? n : n & ~1; spend(200 - 100 * MODE); })",
                        Json::parse(R"({"y": {"type": "i32", "size": 1, "role": "out"}})"), 2);
  sweep["kernel"]["shape"]["k"] = 128;
  sweep["shapes"] = {{"n", {64, 1024}}, {"k", {128, 1024}}};
  mine(sweep)["require"] = {"k % 64 == 0"};
  box.run(sweep);
  export_table();
  const Ran ran = box.run(sweep, {"--validate", "table.json"});
  EXPECT_EQ(ran.code, 1);
  int odd = 0;
  for (const Json& shape : ran.results["shapes"]) {
    EXPECT_FALSE(shape["winner"].is_null());
    odd += shape["shape"]["n"].get<int>() % 2;
  }
  EXPECT_GE(odd, 2);
  EXPECT_EQ(ran.results["validation"]["failed_picks"], odd);
  EXPECT_THAT(ran.output, HasSubstr(fmt::format("{} of 20 picks FAIL", odd)));
}

TEST_P(Crossover, GoogleBenchmarkTimesThePicksUnderItsOwnFlags) {
  box.run(crossing());
  export_table();
  const auto bench = [&](const std::string& flag) {
    return box.ksweep({"bench", "table.json", "sweep.json", "--benchmark_out=out.json", flag});
  };
  const Ran ran = bench("--benchmark_filter=n:(8|40)/");
  if (is_cuda() && ran.output.find("install libbenchmark-dev") != std::string::npos)
    GTEST_SKIP() << "this machine lacks the Google Benchmark library that ksweep was built with";
  ASSERT_EQ(ran.code, 0) << ran.output;
  const Json& rows = ran.results["benchmarks"];
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[1]["name"], "test/n:40/manual_time");
  EXPECT_EQ(rows[1]["label"], "mine MODE=1");
  EXPECT_GE(rows[1]["real_time"], 1700);
  EXPECT_EQ(bench("--benchmark_filter=nothing").code, 2);
  EXPECT_EQ(bench("--benchmark_misspelt").code, 2);

  box.write("kernel.cpp",
            box.read("kernel.cpp") + "template <> KERNEL variant<1>(int* y, int) { *y = -1; }");
  const Ran wrong = bench("--benchmark_filter=all");
  EXPECT_EQ(wrong.code, 1);
  EXPECT_THAT(wrong.output, HasSubstr("wrong values"));
}

KSWEEP_ON_STEADY_CLOCKS(Crossover);

using ExampleEngine = OnTargets;

// Without a GPU it is only built.
TEST_P(ExampleEngine, BuildsAndVerifiesAtAnyBatch) {
  const auto run = [&](const Strings& command) { return run_command({command, box.path()}, 280); };
  if (!run({"nvcc", "--version"}).ending.succeeded()) GTEST_SKIP() << "no nvcc";
  std::vector<Strings> steps = {{"cmake", "-S", project_file("examples/engine"), "-B", "."},
                                {"cmake", "--build", "."}};
  if (is_cuda()) steps.push_back({"./engine", "1", "2", "3", "5", "7", "24", "33", "100"});
  if (is_cuda() && run({"python3", "-c", "import cupy"}).ending.succeeded()) {
    steps.push_back({"python3", project_file("examples/engine/engine.py"), "1", "3", "100"});
  }
  for (const Strings& step : steps) {
    const CommandResult result = run(step);
    ASSERT_TRUE(result.ending.succeeded()) << result.output;
  }
}

KSWEEP_ON_BOTH_TARGETS(ExampleEngine);

}  // namespace
}  // namespace ksweep::test
