// `ksweep compare --refs` in a real repository.

#include <csignal>

#include "support/repository.hpp"
#include "support/tensor_files.hpp"

namespace ksweep::test {
namespace {

class ComparingRefs : public InRepository {
 protected:
  std::map<fs::path, std::string> repository_contents() const {
    std::map<fs::path, std::string> files;
    for (const auto& file : fs::recursive_directory_iterator(box.path("repo")))
      files[file] = try_read_file(file).value_or("");
    return files;
  }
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

TEST_P(ComparingRefs, PinsABaselineThatVariesByShapeOnTensorsFromFiles) {
  Json& kernel = sweep["kernel"];
  kernel["baseline"]["parameters"]["MODE"] = {{"expression", "n / 8"}};
  kernel.erase("reference");
  kernel["buffers"]["x"]["fill"] = "x{n}.npy";
  kernel["buffers"]["y"]["expected"] = "y{n}.npy";
  for (const std::size_t n : {4, 8}) {
    box.write(fmt::format("repo/x{}.npy", n), npy_of_floats(std::vector<float>(n, 1)));
    box.write(fmt::format("repo/y{}.npy", n), npy_of_floats(std::vector<float>(n, 2)));
  }
  set_knobs(200);
  commit();
  set_knobs(600);
  const Ran ran = compare({"--pin", "baseline"});
  EXPECT_THAT(ran.verdicts(), ElementsAre("slower", testing::AnyOf("same", "unsure")));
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

TEST_P(ComparingWithoutAGpu, ABaseThatCannotBeBuiltOrRunFailsTheGate) {
  const std::string source = box.read("repo/kernel.cpp");
  box.write("repo/reference.cpp", source);
  sweep["kernel"]["reference"]["source"] = "reference.cpp";
  const Json sound = sweep;
  const auto expect_broken = [&](const std::string& cause) {
    commit();
    sweep = sound;
    box.write("repo/kernel.cpp", source);
    set_knobs(200);
    const Ran ran = compare({"--fail-above", "2%", "--allow-missing"});
    EXPECT_EQ(ran.code, 1) << ran.output;
    EXPECT_THAT(ran.verdicts(), testing::Contains("broken"));
    EXPECT_THAT(ran.output, AllOf(HasSubstr(cause), Not(HasSubstr("Passed"))));
  };
  set_knobs(200);
  box.write("repo/kernel.cpp", source + "mistake");
  expect_broken("in A, compile_error");
  set_knobs(200, 3);
  expect_broken("in A, wrong");
  sweep["kernel"]["buffers"]["x"]["size"] = "n == 8 ? n * 1000000000000 : n";
  set_knobs(200);
  expect_broken("in A, skipped");
}

TEST_P(ComparingWithoutAGpu, ASlowFallbackDoesNotStandInForVariantsThatTheBaseLacksFilesFor) {
  box.write("repo/.gitignore", "generated.h\n");
  box.write("repo/generated.h", "");
  box.write("repo/fast.cpp", "#include \"generated.h\"\n" + box.read("repo/kernel.cpp"));
  Json fast = mine(sweep);
  fast["source"] = "fast.cpp";
  sweep["kernel"].erase("baseline");
  mine(sweep)["parameters"]["MODE"] = {1};
  sweep["kernel"]["implementations"]["fast"] = fast;
  set_knobs(20);
  commit();
  set_knobs(200);
  const Ran ran = compare({"--fail-above", "2%"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.verdicts(), ElementsAre("broken", "broken"));
  EXPECT_THAT(ran.output, HasSubstr("generated.h"));
}

TEST_P(ComparingWithoutAGpu, AnotherCacheModeIsInTheVerdict) {
  sweep["cache"] = "cold";
  set_knobs(200);
  EXPECT_THAT(compare({"--fail-above", "2%", "--markdown"}).output,
              HasSubstr("2%. The sides are NOT ALIKE: the cache mode differs: warm in A, cold"));
}

KSWEEP_ON_DEVICES(ComparingWithoutAGpu, "scripted");

}  // namespace
}  // namespace ksweep::test
