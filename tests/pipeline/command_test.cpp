// `ksweep run` as a program: exit codes, files, streams and signals.

#include <fcntl.h>
#include <pty.h>

#include <csignal>

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

class RunCommand : public testing::Test {
 protected:
  Sandbox box;
  Json sweep = doubling_sweep(box, 2);
};

TEST_F(RunCommand, BadFlagsExit2AndSayWhatToGive) {
  const std::vector<std::pair<Strings, std::string>> cases = {
      {{"--cahce", "warm"}, "did you mean \"--cache\"?"},
      {{"--cache", "hot"}, "cold, warm, steady, memset"},
      {{"--timeout", "nan"}, "give a number from"},
      {{"--seed", "-1"}, "give a whole number from 0"},
      {{"--timer", "events"}, "leave --timer out"},
      {{"--shape", "m=1"}, "no axis \"m\""},
      {{"absent.json"}, "absent.json: cannot read it"}};
  for (const auto& [flags, expected] : cases) {
    const Ran ran = box.run(sweep, flags);
    EXPECT_EQ(ran.code, 2) << flags[0];
    EXPECT_THAT(ran.output, HasSubstr(expected));
  }
  EXPECT_THAT(box.ksweep({"rnu"}).output, HasSubstr("did you mean \"run\"?"));
  EXPECT_EQ(box.ksweep({}).code, 2);
  EXPECT_EQ(box.ksweep({"run", "--help"}).code, 0);
}

TEST_F(RunCommand, AnExpressionThatFailsAtTheLastShapeStopsTheRunAtOnce) {
  sweep["shapes"]["n"] = {8, 4};
  for (const char* text : {"i32(8 / (n - 4))", "i32(n == 4 ? 1 << 31 : n)"}) {
    mine(sweep)["launch"]["args"][2] = text;
    const Ran ran = box.run(sweep);
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.output,
                AllOf(HasSubstr("sweep.json: kernel.implementations.mine.launch.args[2]: `"),
                      HasSubstr("at n=4"), Not(HasSubstr("[1/2]"))));
  }
}

TEST_F(RunCommand, TooManyVariantsAreRefusedBeforeAnyWork) {
  for (char name = 'A'; name <= 'G'; ++name)
    mine(sweep)["parameters"][std::string(1, name)] = {1, 2, 3, 4, 5, 6, 7};
  const Ran ran = box.run(sweep);
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.output, HasSubstr("limit of 1000000"));
  EXPECT_FALSE(fs::exists(box.path("cache")));
}

TEST_F(RunCommand, AMissingGpuOrCompilerExits3BeforeCompiling) {
  box.environment = {"CUDA_VISIBLE_DEVICES=", "CXX=no-such-compiler"};
  const Ran no_gpu = box.run_file(project_file("sweeps/gdn_decode.json"));
  EXPECT_EQ(no_gpu.code, 3);
  EXPECT_THAT(no_gpu.output, testing::ContainsRegex("needs? an NVIDIA GPU"));
  const Ran no_compiler = box.run(sweep);
  EXPECT_EQ(no_compiler.code, 3);
  EXPECT_THAT(no_compiler.output, HasSubstr("install g++ or set CXX"));
  EXPECT_FALSE(fs::exists(box.path("cache")) || fs::exists(box.path("out.json")));
}

TEST_F(RunCommand, ResultsGoWhereAskedAndNeverOverAnInput) {
  box.write("a.json", sweep.dump());
  box.write("other/a.json", sweep.dump());
  EXPECT_EQ(box.ksweep({"run", "a.json"}).code, 0);
  EXPECT_EQ(Json::parse(box.read("results/local/a.json"))["kernel"], "test");
  EXPECT_EQ(box.read("results/local/.gitignore"), "*\n");
  box.write("other/kernel.cpp", box.read("kernel.cpp"));
  EXPECT_EQ(box.ksweep({"run", "a.json", "other/a.json", "-o", "both"}).code, 0);
  EXPECT_TRUE(fs::exists(box.path("both/a.json")) && fs::exists(box.path("both/a-2.json")));
  EXPECT_EQ(box.ksweep({"run", "a.json", "-o", "./a.json"}).code, 2);
  EXPECT_EQ(box.ksweep({"run", "a.json", "-o", "a.json/x.json"}).code, 4);
  EXPECT_EQ(box.ksweep({"run", "a.json", "-o", "/dev/full"}).code, 4);
  EXPECT_EQ(box.read("a.json"), sweep.dump());
}

TEST_F(RunCommand, AnUnwritableCacheCostsOnlyAWarning) {
  box.write("cache", "a file in the way");
  const Ran ran = box.run(sweep);
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.output, HasSubstr("the compile cache cannot be written"));
}

TEST_F(RunCommand, NamesAndPathsStayText) {
  const std::string odd = "it's \"$(touch ran)\" \x1b[31m";
  box.write(odd + "/kernel.cpp", box.read("kernel.cpp"));
  sweep["kernel"]["name"] = odd;
  box.write(odd + "/sweep.json", sweep.dump());
  const Ran ran = box.run_file(odd + "/sweep.json");
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "ok"));
  EXPECT_EQ(ran.results["kernel"], odd);
  EXPECT_THAT(ran.output, Not(HasSubstr("\x1b")));
  EXPECT_FALSE(fs::exists(box.path("ran")) || fs::exists(box.path(odd + "/ran")));
}

TEST_F(RunCommand, TheTableGoesToStandardOutputAndProgressToStandardError) {
  box.write("sweep.json", sweep.dump());
  Command command = box.command({"run", "sweep.json"});
  command.arguments.insert(command.arguments.begin(), {"sh", "-c", "\"$@\" 2>progress", "sh"});
  const std::string table = run_command(command, 60).output;
  EXPECT_THAT(table, testing::ContainsRegex("64 +[0-9.]+ us .* mine MODE=0\n"));
  EXPECT_THAT(table, Not(HasSubstr("[1/1]")));
  EXPECT_THAT(box.read("progress"), AllOf(HasSubstr("[1/1] n=64"), Not(HasSubstr("\r"))));
}

TEST_F(RunCommand, ATerminalGetsABarWithTimeLeft) {
  box.write("kernel.cpp", box.read("kernel.cpp") +
                              "template <> void variant<1>(const float* x, float* y, int n) { "
                              "reference(x, y, n); spend(100000); }");
  sweep["shapes"]["n"] = {8, 16};
  box.write("sweep.json", sweep.dump());
  box.environment = {"TERM=xterm"};
  int near_end = -1;
  int far_end = -1;
  ASSERT_EQ(openpty(&near_end, &far_end, nullptr, nullptr, nullptr), 0);
  const Descriptor terminal(near_end);
  const Child child(box.command({"run", "sweep.json"}), Descriptor(far_end).get());
  std::string screen;
  for (char c = 0; ::read(near_end, &c, 1) == 1;) screen += c;
  EXPECT_THAT(screen, testing::ContainsRegex("\r.#{10} {10}. shape 2/2, about [0-9]+ s left"));
}

TEST_F(RunCommand, ASignalLeavesOldResultsWholeAndNoWorkerBehind) {
  box.write("kernel.cpp", box.read("kernel.cpp") + R"(
    #include <unistd.h>
    #include <cstdio>
    template <> void variant<1>(const float*, float*, int) {
      FILE* file = std::fopen("worker", "w");
      std::fprintf(file, "%d\n", getpid());
      std::fclose(file);
      for (;;) pause();
    })");
  box.write("sweep.json", sweep.dump());
  box.write("out.json", "old");
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    box.write("worker", "");
    const Descriptor log = memory_file();
    Child child(box.command({"run", "sweep.json", "-o", "out.json"}), log.get());
    ASSERT_TRUE(eventually([&] { return box.read("worker").ends_with('\n'); }));
    kill(child.pid(), signal);
    ASSERT_TRUE(eventually([&] { return child.poll().has_value(); }));
    EXPECT_EQ(child.poll()->exit_code, signal == SIGKILL ? 0 : 128 + signal);
    // A dead process has no executable, even while nobody has reaped it.
    const fs::path worker = fmt::format("/proc/{}/exe", trim(box.read("worker")));
    EXPECT_TRUE(eventually([&] { return !fs::exists(worker); }));
    EXPECT_EQ(box.read("out.json"), "old");
  }
}

TEST(ClosedStreams, LoseNoResults) {
  const Sandbox box;
  box.write("sweep.json", doubling_sweep(box).dump());
  const auto code_with = [&](const std::string& closing, const Strings& arguments) {
    Command command = box.command(arguments);
    command.arguments.insert(command.arguments.begin(), {"sh", "-c", R"("$0" "$@" )" + closing});
    return run_command(command, 120).ending.code();
  };
  for (const std::string closing : {"<&- >&- 2>&-", ">&- 2>&-", "<&- 2>&-", ">&-"}) {
    fs::remove(box.path("r.json"));
    EXPECT_EQ(code_with(closing, {"run", "sweep.json", "-o", "r.json"}), 0) << closing;
    EXPECT_EQ(code_with(closing, {"export", "r.json", "-o", "table.json"}), 0) << closing;
  }
  EXPECT_EQ(code_with(">&-", {"export", "r.json"}), 4);
  EXPECT_EQ(code_with(">&-", {"export", "r.json", "-o", "/dev/stdout"}), 4);
}

}  // namespace
}  // namespace ksweep::test
