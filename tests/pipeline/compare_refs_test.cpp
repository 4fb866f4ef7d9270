// `ksweep compare --refs` in a real repository, and the script that CI runs.

#include <csignal>

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// In the folder "repo": a sweep whose times and result come from a header, with `main` committed.
class ComparingRefs : public OnTargets {
 protected:
  void SetUp() override {
    OnTargets::SetUp();
    if (IsSkipped()) return;
    sweep = sweep_of(
        R"(#include "knobs.h"
        KERNEL reference(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = 2 * x[i]; }
        template <int MODE> KERNEL variant(const float* x, float* y, int n) {
          for (int i = 0; i < n; ++i) y[i] = FACTOR * x[i];
          spend(MODE == 0 ? FIRST_US : 400);
        })",
        Json::parse(
            R"({"x": {"type": "f32", "size": "n", "role": "in"}, "y": {"type": "f32", "size": "n", "role": "out"}})"),
        2);
    sweep["kernel"]["baseline"] = {{"implementation", "mine"}, {"parameters", {{"MODE", 0}}}};
    sweep["shapes"]["n"] = {4, 8};
    sweep["cache"] = "warm";
    box.write("repo/kernel.cpp", box.read("kernel.cpp"));
    box.write("repo/.gitattributes", "knobs.h export-ignore\n");
    fs::create_directory(box.path("tmp"));
    box.environment = {"TMPDIR=" + box.path("tmp").string()};
    set_knobs(200);
    git({"init", "--initial-branch=main"});
    commit();
  }

  void set_knobs(int first_us, int factor = 2) const {
    box.write("repo/knobs.h",
              fmt::format("#define FIRST_US {}\n#define FACTOR {}\n", first_us, factor));
    box.write("repo/a sweep.json", sweep.dump());
  }

  std::string git(Strings arguments, const char* folder = "repo") const {
    arguments.insert(arguments.begin(), {"git", "-c", "user.name=test", "-c", "user.email=", "-c",
                                         "protocol.file.allow=always"});
    const CommandResult result = run_command({arguments, box.path(folder)}, 60);
    EXPECT_TRUE(result.ending.succeeded()) << result.output;
    return result.output;
  }

  void commit(const char* folder = "repo") const {
    git({"add", "--all"}, folder);
    git({"commit", "--message=Change"}, folder);
  }

  Ran compare(Strings flags = {}, const std::string& a = "main") const {
    flags.insert(flags.begin(),
                 {"compare", "--refs", a, ".", "repo/a sweep.json", "-o", "out.json"});
    return box.ksweep(flags);
  }

  std::map<fs::path, std::string> repository_contents() const {
    std::map<fs::path, std::string> files;
    for (const auto& file : fs::recursive_directory_iterator(box.path("repo")))
      files[file] = try_read_file(file).value_or("");
    return files;
  }

  Json sweep;
};

TEST_P(ComparingRefs, EachSideIsTunedByItsOwnSourcesAndTheRepositoryIsOnlyRead) {
  set_knobs(300);
  git({"stash"});
  set_knobs(100);
  git({"add", "--all"});
  set_knobs(600);
  const auto before = repository_contents();
  const Ran ran = compare({"--fail-above", "10%"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.verdicts(), ElementsAre("slower", "slower"));
  EXPECT_GE(ran.shape()["b_us"], 400);
  EXPECT_THAT(ran.output, HasSubstr("MODE 0 -> 1"));
  const Ran pinned = compare({"--pin", "baseline"}, "stash@{0}");
  EXPECT_GE(pinned.shape()["a_us"], 300);
  EXPECT_GE(pinned.shape()["b_us"], 600);
  EXPECT_EQ(repository_contents(), before);
  EXPECT_TRUE(fs::is_empty(box.path("tmp")));
}

TEST_P(ComparingRefs, ACommitIsNotFlaggedAgainstItselfEvenAmongEqualVariants) {
  set_knobs(400);
  commit();
  const Ran ran = compare({"--fail-above", "0.5%"});
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.verdicts(), testing::Each(testing::AnyOf("same", "unsure")));
}

TEST_P(ComparingRefs, AFasterButWrongSideIsBroken) {
  set_knobs(20, 3);
  const Ran ran = compare({"--fail-above", "2%"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.verdicts(), ElementsAre("broken", "broken"));
  EXPECT_THAT(ran.output, HasSubstr("wrong values"));
}

TEST_P(ComparingRefs, SidesMayDifferInBuffersAxesAndShapes) {
  box.run_file("repo/a sweep.json");
  box.ksweep({"export", "out.json", "-o", "table.json"});
  Json& kernel = sweep["kernel"];
  kernel["shape"]["padding"] = 16;
  kernel["buffers"] = {{"spare", {{"type", "u8"}, {"size", "padding"}, {"role", "scratch"}}},
                       {"y", kernel["buffers"]["y"]},
                       {"x", {{"type", "f32"}, {"size", "n + padding"}, {"role", "in"}}}};
  sweep["shapes"]["n"] = {16, 8};
  set_knobs(100);
  EXPECT_THAT(compare().verdicts(), ElementsAre("only_a", "faster", "only_b"));
  set_knobs(600);
  EXPECT_EQ(compare({"--pin", "table.json"}).shape(1)["b"]["parameters"]["MODE"], 0);
  mine(sweep)["require"] = {"MODE == 1"};
  set_knobs(200);
  EXPECT_EQ(compare({"--pin", "table.json"}).shape(1)["verdict"], "broken");
}

KSWEEP_ON_STEADY_CLOCKS(ComparingRefs);

using ComparingWithoutAGpu = ComparingRefs;

TEST_P(ComparingWithoutAGpu, WhatCannotBeComparedExits2WithTheCause) {
  const auto expect_refusal = [&](const Ran& ran, const std::string& cause) {
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.output, AllOf(HasSubstr(cause), Not(HasSubstr(box.path("tmp").string()))));
    EXPECT_TRUE(ran.results.is_null());
  };
  expect_refusal(compare({}, "mian"), "unknown ref \"mian\"");
  box.write("repo/new.json", sweep.dump());
  expect_refusal(compare({"repo/new.json"}), "new.json is missing in main");
  sweep["shapes"]["n"] = {5};
  set_knobs(200);
  expect_refusal(compare(), "no shape in common");
  box.write("repo/a sweep.json", "{");
  commit();
  expect_refusal(compare(), "main:a sweep.json");
}

TEST_P(ComparingWithoutAGpu, SubmodulesComeAtTheirOwnCommits) {
  box.write("library/time.h", "#define FIRST_US 100\n");
  git({"init"}, "library");
  commit("library");
  git({"submodule", "add", box.path("library"), "library"});
  box.write("repo/knobs.h", "#include \"library/time.h\"\n#define FACTOR 2\n");
  commit();
  box.write("repo/library/time.h", "#define FIRST_US 300\n");
  EXPECT_THAT(compare().verdicts(), ElementsAre("slower", "slower"));
}

TEST_P(ComparingWithoutAGpu, AnInterruptionLeavesNothingBehind) {
  set_knobs(5'000'000);
  box.use_script({{"hang", "spent > 1000000 && sample >= 0"}});
  const Descriptor log = memory_file();
  Child child(box.command({"compare", "--refs", "main", ".", "repo/a sweep.json"}), log.get());
  ASSERT_TRUE(
      eventually([&] { return read_part(log.get(), 0, 9999).find("[2/2]") != std::string::npos; }));
  EXPECT_FALSE(fs::is_empty(box.path("tmp")));
  kill(child.pid(), SIGINT);
  ASSERT_TRUE(eventually([&] { return child.poll().has_value(); }));
  EXPECT_EQ(child.poll()->exit_code, 130);
  EXPECT_TRUE(fs::is_empty(box.path("tmp")));
}

TEST_P(ComparingWithoutAGpu, TheCiScriptFetchesTheBaseReportsAndFailsOnARegression) {
  const std::string base(trim(git({"rev-parse", "main"})));
  git({"switch", "--create", "change"});
  set_knobs(300);
  commit();
  git({"clone", "--depth=1", "file://" + box.path("repo").string(), "clone"}, "");
  const auto job = [&](const Strings& settings) {
    Command command = box.command({});
    command.environment.insert(command.environment.end(), settings.begin(), settings.end());
    command.environment.insert(
        command.environment.end(),
        {"KSWEEP=" + command.arguments[0], "KSWEEP_SWEEPS=a sweep.json\r\n\n",
         "GITHUB_STEP_SUMMARY=" + box.write("summary.md", "").string()});
    return run_command({{project_file("scripts/compare-pull-request")},
                        box.path("clone"),
                        command.environment},
                       200)
        .ending.exit_code;
  };
  EXPECT_EQ(job({"GITHUB_BASE_REF=main", "CI_MERGE_REQUEST_DIFF_BASE_SHA="}), 1);
  EXPECT_THAT(box.read("summary.md"), HasSubstr("| slower (fails) |"));
  EXPECT_THAT(box.read("clone/ksweep-report/index.html"), HasSubstr("lower is faster"));
  EXPECT_EQ(job({"CI_MERGE_REQUEST_DIFF_BASE_SHA=" + base, "KSWEEP_FAIL_ABOVE=300%"}), 0);
  EXPECT_EQ(job({"KSWEEP_BASE=main", "KSWEEP_PIN=absent.json"}), 2);
  EXPECT_THAT(box.read("summary.md"), HasSubstr("exit code 2"));
  EXPECT_FALSE(fs::exists(box.path("clone/ksweep-report/index.html")));
  EXPECT_EQ(job({"KSWEEP_BASE=$(touch ran)"}), 2);
  EXPECT_FALSE(fs::exists(box.path("clone/ran")));
}

KSWEEP_ON_DEVICES(ComparingWithoutAGpu, "scripted");

}  // namespace
}  // namespace ksweep::test
