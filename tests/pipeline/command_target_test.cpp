// The command target, and `trace` around commands that need no GPU.

#include <csignal>

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

class Commanding : public testing::Test {
 protected:
  Commanding() {
    box.write(
        "engine/bench.sh",
        R"(printf '%s|' "$@" "$SWITCH" >>../seen; echo "took $(($2 * $1 + $(cat base))) ms")");
    box.write("engine/base", "100");
  }

  Ran run(const Strings& flags = {}) const {
    return box.run_file(box.write("engine/sweep.json", sweep.dump()), flags);
  }

  // One variant at one shape, which runs this script.
  void use_script(const std::string& script) {
    box.write("engine/bench.sh", script);
    mine(sweep)["parameters"]["BLOCK"] = {30};
    sweep["shapes"]["n"] = {1};
  }

  // A dead process has no executable, even while nobody has reaped it.
  std::size_t living_processes() const {
    const Strings pids = split(trim(box.read("pids")), '\n');
    return std::count_if(pids.begin(), pids.end(), [](const std::string& pid) {
      return fs::exists("/proc/" + pid + "/exe");
    });
  }

  std::string sources(const Strings& flags = {}) const {
    const Ran ran = run(flags);
    EXPECT_EQ(ran.code, 0) << ran.output;
    return ran.results["provenance"]["source_digest"];
  }

  Sandbox box;
  Json sweep = Json::parse(R"({"format": 1, "shapes": {"n": [1, 2]}, "kernel": {
    "name": "engine", "target": "command", "shape": {"n": 1},
    "time": {"output": "took ([0-9]+) ms", "unit": "ms", "runs": 3},
    "implementations": {"mine": {"parameters": {"BLOCK": [30, 10, 20]},
      "command": ["sh", "bench.sh", "{n}", "{BLOCK}"], "check": ["test", "{BLOCK}", "!=", "10"]}}}})");
};

TEST_F(Commanding, ItsOutputIsTimedItsCheckIsObeyedAndItExports) {
  const Ran ran = run();
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.statuses(1), ElementsAre("ok", "wrong", "ok"));
  EXPECT_EQ(ran.winning_us(1), 140'000);
  EXPECT_EQ(ran.shape(1)["winner"]["samples"], 3);
  EXPECT_THAT(box.ksweep({"export", "out.json", "--format", "python"}).output,
              HasSubstr(R"({"BLOCK": 20})"));
  EXPECT_EQ(box.ksweep({"report", "out.json", "-o", "report"}).code, 0);
  EXPECT_EQ(box.ksweep({"check", "engine/sweep.json"}).code, 0);
  EXPECT_THAT(run({"--only", "BLOCK=30", "--once"}).output, HasSubstr("took 130 ms\nok"));
}

TEST_F(Commanding, TextReachesItAsText) {
  const std::string text = R"t(a b "c" 'd' $(touch owned) `x` ; {y})t";
  mine(sweep)["parameters"] = {{"BLOCK", {30}}, {"TEXT", {text}}};
  mine(sweep)["command"].push_back("{{{TEXT}}}");
  mine(sweep)["environment"] = {{"SWITCH", "{TEXT}"}};
  ASSERT_EQ(run().code, 0);
  EXPECT_THAT(box.read("seen"), testing::StartsWith(fmt::format("1|30|{{{0}}}|{0}|", text)));
  EXPECT_FALSE(fs::exists(box.path("engine/owned")));
}

TEST_F(Commanding, EachSampleRunsItsOwnVariantsBuild) {
  mine(sweep)["command"] = {"sh", "bench.sh", "0", "0"};
  mine(sweep)["build"] = {"sh", "-c", "test $0 != 10 && echo $0 >base", "{BLOCK}"};
  const Ran in_place = run();
  EXPECT_THAT(in_place.statuses(), ElementsAre("ok", "compile_error", "ok"));
  EXPECT_EQ(in_place.variant("BLOCK", 30)["interval_us"], (Json{30'000, 30'000}));
  EXPECT_EQ(run({"--devices", "0,0"}).code, 2);

  mine(sweep)["build"] = {"sh", "-c", R"(echo "took $0 ms" >"$1/says"; echo $0 >>../built)",
                          "{BLOCK}", "{build_folder}"};
  mine(sweep)["command"] = {"cat", "{build_folder}/says"};
  EXPECT_EQ(run().winning_us(), 20'000);
  EXPECT_EQ(box.read("built"), "30\n10\n20\n");
}

TEST_F(Commanding, FailuresMarkTheirVariantAlone) {
  mine(sweep)["parameters"] = {
      {"DOES", {"echo took 1 ms", "echo out of memory; exit 3", "sleep 60", "echo nothing"}}};
  mine(sweep)["command"] = {"sh", "-c", "{DOES}"};
  mine(sweep).erase("check");
  EXPECT_THAT(run().output, HasSubstr("there is no \"check\""));
  const Ran ran = run({"--no-verify", "--timeout", "1", "--shape", "n=1"});
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "crash", "timeout", "launch_error"));
  EXPECT_THAT(ran.detail(1), HasSubstr("exit code 3\nout of memory"));
  mine(sweep)["command"] = "sh bench.sh";
  EXPECT_THAT(run().output, HasSubstr("no shell reads it"));
}

TEST_F(Commanding, AVariantThatPrintsFewerFiguresCannotWin) {
  box.write(
      "engine/bench.sh",
      "echo took $2 ms; echo took $2 ms; [ $2 = 30 ] || { echo took 400 ms; echo took 400 ms; }");
  const Ran ran = run();
  EXPECT_THAT(ran.statuses(), ElementsAre("launch_error", "wrong", "ok"));
  EXPECT_THAT(ran.detail(0), HasSubstr("2 figures where another variant prints 4"));
  EXPECT_THAT(ran.output, HasSubstr("warning: the variants differ in their number of figures"));

  sweep["kernel"]["time"]["calls"] = 4;
  EXPECT_THAT(run({"--only", "BLOCK=30"}).detail(0), HasSubstr("time.calls is 4"));
  sweep["kernel"]["time"]["calls"] = "any";
  const Ran unchecked = run();
  EXPECT_EQ(unchecked.winning_us(), 30'000);
  EXPECT_THAT(unchecked.output, Not(HasSubstr("warning")));
  sweep["kernel"]["time"]["calls"] = "some";
  EXPECT_THAT(run().output, HasSubstr("time.calls: give a whole number"));
}

TEST_F(Commanding, NoFigureIsLost) {
  for (const char* script : {R"(printf 'took 900 ms\rtook 5 ms\rtook 5 ms')",
                             R"(printf 'took 900 ms\n\0took 5 ms\r\n\0took 5 ms\n')",
                             "echo took 5 ms; echo took 5 ms; echo took 900 ms >/dev/stdout",
                             R"(pad() { head -c 2000000 /dev/zero | tr '\0' '\n'; }
              echo took 1 ms; pad; yes took 5 ms | head -3; pad; echo took 1 ms)"}) {
    use_script(script);
    EXPECT_EQ(run().winning_us(), 5000) << script;
  }
}

TEST_F(Commanding, NothingThatItStartsLivesOn) {
  const std::string start = R"(sleep 200 & echo $! >>../pids
      echo $(env -i setsid sh -c 'sleep 200 >/dev/null & echo $!') >>../pids
      )";
  use_script(start + "echo took 1 ms");
  mine(sweep)["build"] = mine(sweep)["check"] = {"sh", "bench.sh"};
  EXPECT_THAT(run().output,
              AllOf(HasSubstr("warning: the command left processes running (sleep), which were"),
                    HasSubstr("warning: the build left"), HasSubstr("warning: the check left")));
  EXPECT_EQ(run({"--once"}).code, 0);
  EXPECT_EQ(living_processes(), 0);

  use_script(start + "touch ../started; sleep 200");
  mine(sweep).erase("build");
  EXPECT_THAT(run({"--timeout", "0.5"}).statuses(), ElementsAre("timeout"));
  EXPECT_EQ(living_processes(), 0);
  for (const int signal : {SIGTERM, SIGKILL}) {
    fs::remove(box.path("started"));
    const Descriptor log = memory_file();
    const Child child(box.command({"run", "engine/sweep.json", "-o", "out.json"}), log.get());
    ASSERT_TRUE(eventually([&] { return fs::exists(box.path("started")); }));
    EXPECT_EQ(living_processes(), 2);
    kill(child.pid(), signal);
    EXPECT_TRUE(eventually([&] { return living_processes() == 0; })) << signal;
  }
}

TEST_F(Commanding, EveryFileThatItNamesIsInTheDigest) {
  use_script("echo took 1 ms");
  sweep["kernel"]["shape"]["model"] = "unused";
  sweep["shapes"]["model"] = {"small.bin", "large.bin"};
  mine(sweep)["build"] = {"true", "-fMakefile"};
  mine(sweep)["check"] = {"sh", "-c", "cat <'golden' && test -f {BLOCK}.ref"};
  mine(sweep)["command"] = {"sh", "bench.sh", "--config=my settings", "{model}", "@flags"};
  mine(sweep)["environment"] = {{"PLUGINS", "a.so:lib/b.so"}};
  const Strings files = {"Makefile", "golden",   "30.ref",    "my settings",
                         "flags",    "lib/b.so", "large.bin", "bench.sh"};
  for (const std::string& file : files) box.write("engine/" + file, "echo took 1 ms");
  const Strings one_shape = {"--shape", "model=small.bin"};
  std::set<std::string> digests = {sources(), sources(one_shape)};
  box.write("engine/unnamed", "");
  digests.insert(sources(one_shape));
  EXPECT_EQ(digests.size(), 1);
  for (const std::string& file : files) {
    box.write("engine/" + file, "echo took 2 ms");
    EXPECT_TRUE(digests.insert(sources(one_shape)).second) << file;
  }
  for (const std::uintmax_t bytes : {20 << 20, 21 << 20}) {
    fs::resize_file(box.path("engine/large.bin"), bytes);
    EXPECT_TRUE(digests.insert(sources(one_shape)).second);
  }
}

TEST_F(Commanding, WhatItWritesItselfLeavesTheDigestAlone) {
  use_script("echo echo took $1 ms, $$ >program; echo $$ >old_program");
  box.write("engine/old_program", "built by hand");
  box.write("engine/old.log", "");
  mine(sweep)["build"] = {"sh", "bench.sh", "{BLOCK}"};
  mine(sweep)["command"] = {"sh", "-c", "sh ./program | tee -a new.log old.log", "old_program"};
  const std::string first = sources({"--shard", "0/1"});
  EXPECT_EQ(sources({"--shard", "0/1", "--resume"}), first);
  EXPECT_EQ(sources(), first);
  box.write("engine/old_program", "built by hand again");
  EXPECT_NE(sources(), first);
}

TEST_F(Commanding, TwoBranchesOfAnEngineAreCompared) {
  box.write("engine/sweep.json", sweep.dump());
  const std::string commit =
      "git init -q && git add . && git -c user.name=test -c user.email= commit -qm First";
  ASSERT_TRUE(run_command({{"sh", "-c", commit}, box.path("engine")}, 60).ending.succeeded());
  box.write("engine/base", "160");
  const Ran ran = box.ksweep({"compare", "--refs", "HEAD", ".", "engine/sweep.json", "--fail-above",
                              "2%", "-o", "out.json"});
  EXPECT_EQ(ran.code, 1) << ran.output;
  EXPECT_THAT(ran.verdicts(), ElementsAre("slower", "slower"));
  EXPECT_NEAR(ran.shape()["ratio"].get<double>(), 1.5, 1e-6);
}

TEST_F(Commanding, EachBranchRunsItsOwnFilesWhereverTheyAreNamed) {
  const std::string engine = box.path("engine");
  box.write("engine/bin/took", "#!/bin/sh\necho took $(cat $(dirname $0)/../time) us\n");
  fs::permissions(box.path("engine/bin/took"), fs::perms::owner_all);
  box.write("engine/outer.sh", engine + "/bin/took\n");
  box.environment = {"ENGINE=" + engine,
                     fmt::format("PATH={}/bin:{}", engine, environment_variable("PATH").value())};
  sweep["kernel"]["time"] = {{"output", "took ([0-9]+) us"}, {"unit", "us"}};
  for (const Strings& command : std::vector<Strings>{{engine + "/bin/took"},
                                                     {"took"},
                                                     {"sh", "outer.sh"},
                                                     {"sh", "-c", "$ENGINE/bin/took"}}) {
    mine(sweep) = {{"command", command}};
    box.write("engine/sweep.json", sweep.dump());
    box.write("engine/time", "10");
    const std::string commit =
        "git init -q && git add . && git -c user.name=test -c user.email= commit -qm Change";
    ASSERT_TRUE(run_command({{"sh", "-c", commit}, engine}, 60).ending.succeeded());
    box.write("engine/time", "100");
    const Ran ran = box.ksweep({"compare", "--refs", "HEAD", ".", "engine/sweep.json", "--shape",
                                "n=1", "--no-verify", "-o", "out.json"});
    ASSERT_EQ(ran.code, 0) << ran.output;
    EXPECT_EQ(ran.shape()["ratio"], 10) << command.back();
  }
}

TEST(Tracing, ACommandsOutputAndEndingComeThrough) {
  if (!has_toolkit()) GTEST_SKIP() << "no CUDA toolkit";
  const Sandbox box;
  const Ran ran = box.ksweep({"trace", "-o", "out.json", "--", "sh", "-c",
                              R"(printf '<%s>' "$@"; exit 7)", "sh", "a b", "$(x)", "--", "-o"});
  EXPECT_EQ(ran.code, 7);
  EXPECT_THAT(ran.output, AllOf(HasSubstr("<a b><$(x)><--><-o>"), HasSubstr("launched no kernel")));
  EXPECT_TRUE(ran.results["kernels"].empty());
  EXPECT_EQ(box.ksweep({"trace", "--", "sh", "-c", "kill -PIPE $$"}).code, 128 + SIGPIPE);
  EXPECT_EQ(box.ksweep({"trace", "--", "no-such-program"}).code, 127);
  EXPECT_EQ(box.ksweep({"trace", "--filter", "(", "--", "true"}).code, 2);
  EXPECT_EQ(box.ksweep({"trace"}).code, 2);
}

}  // namespace
}  // namespace ksweep::test
