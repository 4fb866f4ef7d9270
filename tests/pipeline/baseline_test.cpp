// Baselines that vary by shape: expressions, tables, and the engines' own files.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// MODE 0 takes 100 µs, MODE 1 200 µs and MODE 2 400 µs.
class Rival : public OnTargets {
 protected:
  Json three_modes() const {
    Json sweep = sweep_of(R"(
      KERNEL reference(int* y, int n) { *y = n; }
      template <int MODE> KERNEL variant(int* y, int n) { *y = n; spend((100 << MODE) - 1); })",
                          Json::parse(R"({"y": {"type": "i32", "size": 1, "role": "out"}})"), 3);
    sweep["shapes"]["n"] = {8, 32};
    sweep["kernel"]["baseline"] = Json::parse(
        R"({"implementation": "mine", "parameters": {"MODE": {"expression": "n < 16 ? 0 : 2"}}})");
    return sweep;
  }

  // With MODE under the engines' name, and their axes.
  Json as_moe() const {
    Json sweep = three_modes();
    sweep["kernel"].erase("baseline");
    sweep["kernel"]["shape"] = {{"tokens", 1}, {"E", 8}};
    sweep["kernel"]["define"] = {{"n", "tokens"}};
    sweep["shapes"] = {{"tokens", {1, 12, 13, 900}}};
    mine(sweep)["parameters"] = {{"BLOCK_SIZE_M", {16, 32, 64}}, {"num_warps", {4}}};
    mine(sweep)["define"] = {{"MODE", "BLOCK_SIZE_M / 32"}};
    return sweep;
  }

  // One parameter of each shape's baseline, or -1.
  static std::vector<int> baselines(const Ran& ran, const std::string& parameter = "MODE") {
    EXPECT_EQ(ran.code, 0) << ran.output;
    std::vector<int> values;
    for (const Json& shape : ran.results.at("shapes")) {
      const Json& baseline = shape.at("baseline");
      values.push_back(baseline.is_null() ? -1 : baseline["parameters"].value(parameter, -2));
    }
    return values;
  }
};

TEST_P(Rival, ExpressionsChooseItsParametersAndImplementation) {
  Json sweep = three_modes();
  const Ran ran = box.run(sweep);
  EXPECT_THAT(baselines(ran), ElementsAre(0, 2));
  EXPECT_THAT(
      ran.output,
      HasSubstr("Gain over the baseline: 2.00x, the geometric mean at 2 shapes (1.00x to 4.00x)"));
  EXPECT_THAT(baselines(box.run(sweep, {"--budget", "1"})), ElementsAre(0, 2));
  const Ran narrowed = box.run(sweep, {"--only", "MODE=1,MODE=2"});
  EXPECT_THAT(baselines(narrowed), ElementsAre(-1, 2));
  EXPECT_THAT(narrowed.output, HasSubstr("2.00x at 1 of 2 shapes"));

  sweep["kernel"]["implementations"]["plain"] = {{"source", "kernel.cpp"},
                                                 {"launch", launch("variant<1>", {"y", "i32(n)"})}};
  sweep["kernel"]["baseline"]["implementation"] = {
      {"expression", "n < 16 && device.sm_count >= 0 ? 'plain' : 'mine'"}};
  const Ran mixed = box.run(sweep);
  EXPECT_THAT(baselines(mixed), ElementsAre(-2, 2));
  EXPECT_EQ(mixed.shape(0)["baseline"]["implementation"], "plain");
}

TEST_P(Rival, APickThatTheConfigLacksExits2AndNamesTheShape) {
  const auto expect_refusal = [&](const std::string& pointer, const std::string& expression,
                                  const std::string& words) {
    Json sweep = three_modes();
    sweep["kernel"]["shape"]["skew"] = 0;
    sweep["kernel"]["conditions"] = {"skew"};
    sweep["kernel"]["baseline"][Json::json_pointer(pointer)] = {{"expression", expression}};
    for (const Ran& ran : {box.run(sweep), box.ksweep({"check", "sweep.json"})}) {
      EXPECT_EQ(ran.code, 2);
      EXPECT_THAT(ran.output, HasSubstr(words));
    }
  };
  expect_refusal("/parameters/MODE", "n / 8",
                 "4 at n=32 skew=0 is not among the parameter's values");
  expect_refusal("/parameters/MODE", "skew", "\"skew\" is not known to an engine");
  expect_refusal("/parameters/MODE", "MODE", "unknown name \"MODE\"");
  expect_refusal("/implementation", "n < 16 ? 'mine' : 'mien'",
                 "\"mien\" at n=32 skew=0; did you mean");
}

TEST_P(Rival, ATableReplacesItInRunsShardsAndSubmissions) {
  const Json sweep = three_modes();
  box.run(sweep, {"--only", "MODE=1"});
  ASSERT_EQ(box.ksweep({"export", "out.json", "-o", "old.json"}).code, 0);
  const Ran ran = box.run(sweep, {"--baseline", "old.json"});
  EXPECT_THAT(baselines(ran), ElementsAre(1, 1));
  EXPECT_THAT(ran.output, HasSubstr("Gain over the baseline old.json: 2.00x"));
  EXPECT_THAT(baselines(box.run(sweep, {"--baseline", "old.json", "--only", "MODE=0"})),
              ElementsAre(-1, -1));
  EXPECT_THAT(box.run(sweep, {"--baseline", "out.json"}).output, HasSubstr("this is no baseline"));
  EXPECT_THAT(box.ksweep({"run", "sweep.json", "--baseline", "old.json", "-o", "old.json"}).output,
              HasSubstr("would overwrite"));
  EXPECT_THAT(box.ksweep({"submit", "sweep.json", "--baseline", "old.json", "--dry-run"}).output,
              HasSubstr("--baseline old.json"));

  const auto shard = [&](const std::string& index, const Strings& flags) {
    Strings command = {"run", "sweep.json", "--shard", index + "/2", "-o", index + ".json"};
    command.insert(command.end(), flags.begin(), flags.end());
    return box.ksweep(command);
  };
  const Strings merge = {"merge", "0.json", "1.json", "-o", "out.json"};
  shard("0", {"--baseline", "old.json"});
  EXPECT_THAT(shard("0", {"--resume"}).output, HasSubstr("differs in its --baseline"));
  EXPECT_EQ(shard("0", {"--resume", "--baseline", "old.json"}).code, 0);
  shard("1", {});
  EXPECT_THAT(box.ksweep(merge).output, HasSubstr("differ in their --baseline"));
  shard("1", {"--baseline", "old.json"});
  EXPECT_THAT(box.ksweep(merge).output, HasSubstr("Gain over the baseline old.json: 2.00x"));
}

TEST_P(Rival, AnEnginesFileGivesTheEntryWithTheNearestCountOfTokens) {
  Json sweep = as_moe();
  const std::string name = "E=8,N=512,device_name=NVIDIA_H200.json";
  box.write(name, R"({"triton_version": "3.5.0",
    "16": {"BLOCK_SIZE_M": 32, "num_warps": 4, "SPLIT_K": 1},
    "8": {"BLOCK_SIZE_M": 16, "num_warps": 4, "USE_TMA": true},
    "64": {"BLOCK_SIZE_M": 64, "num_warps": 4},
    "4096": {"BLOCK_SIZE_M": 128, "num_warps": 4}})");
  const Ran ran = box.run(sweep, {"--baseline", name});
  // At 12 both are equally near, and the earlier in the file counts.
  EXPECT_THAT(baselines(ran, "BLOCK_SIZE_M"), ElementsAre(16, 32, 32, 64));
  EXPECT_THAT(ran.output,
              AllOf(HasSubstr("also sets USE_TMA, which"), HasSubstr("was tuned on NVIDIA_H200")));

  const auto at = [&](const std::string& tokens, const std::string& experts) {
    return box.run(sweep,
                   {"--baseline", name, "--shape", "tokens=" + tokens, "--shape", "E=" + experts});
  };
  EXPECT_THAT(baselines(at("60", "8,16"), "BLOCK_SIZE_M"), ElementsAre(64, -1));
  EXPECT_THAT(at("60", "16").output, HasSubstr("loads it at none of the shapes"));
  EXPECT_THAT(at("4000", "8").output, HasSubstr("4096: 128, for tokens=4000 E=8, is not among"));

  mine(sweep)["parameters"]["STAGES"] = {2, 3};
  EXPECT_THAT(at("60", "8").output, HasSubstr("it has no STAGES"));
  sweep["kernel"]["baseline"] = {{"implementation", "mine"},
                                 {"parameters", {{"BLOCK_SIZE_M", 16}, {"STAGES", 3}}}};
  EXPECT_THAT(baselines(at("60", "8"), "STAGES"), ElementsAre(3));
  EXPECT_THAT(box.run(three_modes(), {"--baseline", name}).output,
              HasSubstr("is called M or tokens"));
}

KSWEEP_ON_DEVICES(Rival, "scripted");

}  // namespace
}  // namespace ksweep::test
