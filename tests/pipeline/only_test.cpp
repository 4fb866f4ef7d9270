// `run --only` and `--once`.

#include "support/sandbox.hpp"
#include "support/shell.hpp"

namespace ksweep::test {
namespace {

using Only = OnTargets;

TEST_P(Only, AFailurePrintsTheCommandThatRepeatsIt) {
  Json sweep = sweep_of(R"(
    KERNEL reference(int* y, int n) { *y = n; }
    template <int MODE> KERNEL variant(int* y, int n) { *y = n + (MODE == 2 && n == 7); })",
                        Json::parse(R"({"y": {"type": "i32", "size": 1, "role": "out"}})"), 3);
  sweep["shapes"]["n"] = {3, 7};
  mine(sweep)["parameters"]["LABEL"] = {"a, b", "it's $(x)"};
  mine(sweep)["require"] = {"LABEL != 'a, b'"};
  box.write("my sweep.json", sweep.dump());
  const std::string output = box.run_file("my sweep.json").output;
  const auto start = output.find("to repeat it: ksweep ");
  ASSERT_NE(start, std::string::npos) << output;

  Command command = box.command({});
  const std::string arguments = split(output.substr(start + 20), '\n')[0];
  command.arguments = {"sh", "-c", shell_word(command.arguments[0]) + arguments};
  const CommandResult again = run_command(command, 120);
  EXPECT_EQ(again.ending.exit_code, 1) << again.output;
  EXPECT_THAT(again.output, AllOf(HasSubstr("MODE=2 LABEL=it's $(x) at n=7"), HasSubstr("wrong: "),
                                  HasSubstr("8 for 7")));
  EXPECT_EQ(box.run(sweep, {"--only", "MODE=2", "--once"}).code, 0);
  EXPECT_THAT(box.run(sweep, {"--once"}).output, HasSubstr("it takes one variant"));
  EXPECT_THAT(box.run(sweep, {"--only", "LABEL=a, b,MODE=0", "--once"}).output,
              HasSubstr("is excluded: it requires"));
}

KSWEEP_ON_BOTH_TARGETS(Only);

TEST(OnlyOnTheHost, NarrowsASweepAndRefusesWhatItLacks) {
  const Sandbox box;
  Json sweep = doubling_sweep(box, 3);
  sweep["kernel"]["baseline"] = {{"implementation", "mine"}, {"parameters", {{"MODE", 0}}}};
  const Ran ran = box.run(sweep, {"--only", "mine,MODE=1,MODE=2"});
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "ok"));
  EXPECT_TRUE(ran.shape()["baseline"].is_null());
  EXPECT_THAT(box.run(sweep, {"--only", "MODE=5"}).output, HasSubstr("use one of: 0, 1, 2"));
  EXPECT_THAT(box.run(sweep, {"--only", "MOD=1"}).output, HasSubstr("did you mean \"MODE\""));
}

TEST(OnlyOnTheHost, OnceLaunchesOnceInThisProcess) {
  const Sandbox box;
  const Json sweep = doubling_sweep(box);
  box.write("kernel.cpp", box.read("kernel.cpp") + R"(
    #include <unistd.h>
    #include <cstdio>
    template <> void variant<0>(const float* x, float* y, int n) { reference(x, y, n); printf("child of %d\n", getppid()); })");
  const std::string output = box.run(sweep, {"--once"}).output;
  EXPECT_THAT(split(output, '\n'), testing::Contains(fmt::format("child of {}", getpid())).Times(1))
      << output;
}

}  // namespace
}  // namespace ksweep::test
