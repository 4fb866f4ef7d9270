// Sweeps by ranges, from the command line to a table.

#include <csignal>

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// MODE 0 wins up to n = 100, and 1 above. 2 is the fastest, but drops the tail that is no multiple
// of 4; 3 is as fast, but only replays its first result. 4 never wins.
class RangeRuns : public OnTargets {
 protected:
  Json ranged_sweep() const {
    Json sweep = sweep_of(R"(
      GLOBAL_DATA float kept[4096];
      GLOBAL_DATA int kept_n = 0;
      KERNEL reference(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = 2 * x[i]; }
      template <int MODE> KERNEL variant(const float* x, float* y, int n) {
        if (MODE == 3 && kept_n != n) { kept_n = n; for (int i = 0; i < n; ++i) kept[i] = 2 * x[i]; }
        for (int i = 0; i < (MODE == 2 ? n / 4 * 4 : n); ++i) y[i] = MODE == 3 ? kept[i] : 2 * x[i];
        spend(MODE == 0 ? 300 + 3 * n : MODE == 1 ? 600 : MODE == 4 ? 2000 : 100);
      })",
                          Json::parse(R"({"x": {"type": "f32", "size": "n", "role": "in"},
                                          "y": {"type": "f32", "size": "n", "role": "out"}})"),
                          5);
    sweep["shapes"]["n"] = {{"min", 4}, {"max", 600}};
    return sweep;
  }

  const Strings briefly = {"--time-limit", is_cuda() ? "3" : "0.6"};
};

std::set<int> winning_modes(const Json& results) {
  std::set<int> modes;
  for (const Json& shape : results["shapes"])
    modes.insert(shape["winner"]["parameters"]["MODE"].get<int>());
  return modes;
}

TEST_P(RangeRuns, OnlySoundVariantsWinAndTheTableHoldsAtFreshShapes) {
  const Ran ran = box.run(ranged_sweep(), briefly);
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_GT(ran.results["shapes"].size(), 30);
  EXPECT_THAT(winning_modes(ran.results), ElementsAre(0, 1));
  const Json& validation = ran.results["validation"];
  EXPECT_LT(validation["mean_regret"], 0.02);
  EXPECT_LE(validation["p95_regret"], validation["worst_regret"]);
  EXPECT_LE(validation["mean_regret_interval"][0], validation["mean_regret"]);
  EXPECT_THAT(ran.output, HasSubstr("mean regret"));
  EXPECT_LT(split(ran.output, '\n').size(), 60);

  ASSERT_EQ(box.ksweep({"export", "out.json", "-o", "table.json"}).code, 0);
  EXPECT_EQ(Json::parse(box.read("table.json"))["devices"].front()["variants"].size(), 2);
  Json sound = ranged_sweep();
  mine(sound)["require"] = {"MODE < 2"};
  const Ran fresh =
      box.run(sound, {"--validate", "table.json", "--max-regret", "10%", "--seed", "5"});
  EXPECT_EQ(fresh.code, 0) << fresh.output;
  EXPECT_GE(fresh.results["validation"]["shapes"].size(), 20);
}

using ScriptedRanges = RangeRuns;

TEST_P(ScriptedRanges, ShardsDrawOtherShapesAndMergeIntoOneJudgedResult) {
  box.write("sweep.json", ranged_sweep().dump());
  std::size_t most = 0;
  for (const std::string index : {"0", "1"}) {
    const Ran part = box.ksweep({"run", "sweep.json", "--shard", index + "/2", "--time-limit",
                                 "0.4", "-o", index + ".json"});
    ASSERT_EQ(part.code, 0) << part.output;
    most = std::max(most, Json::parse(box.read(index + ".json"))["shapes"].size());
  }
  EXPECT_EQ(box.ksweep({"merge", "0.json", "-o", "out.json"}).code, 1);
  const Ran merged = box.ksweep({"merge", "0.json", "1.json", "-o", "out.json"});
  ASSERT_EQ(merged.code, 0) << merged.output;
  std::set<int> seen;
  for (const Json& shape : merged.results["shapes"])
    EXPECT_TRUE(seen.insert(shape["shape"]["n"].get<int>()).second);
  EXPECT_GT(seen.size(), most);
  EXPECT_THAT(winning_modes(merged.results), ElementsAre(0, 1));
  EXPECT_LT(merged.results["validation"]["mean_regret"], 0.05);
}

TEST_P(ScriptedRanges, SeveralDevicesAndAResumedRunMeasureEachShapeOnce) {
  box.write("sweep.json", ranged_sweep().dump());
  const Strings command = {"run", "sweep.json", "-o", "out.json", "--time-limit", "0.6"};
  box.use_script({{"hang", "batch == 25"}});
  {
    const Descriptor log = memory_file();
    Child child(box.command(command), log.get());
    ASSERT_TRUE(eventually([&] {
      return split(try_read_file(box.path("out.json.journal")).value_or(""), '\n').size() > 5;
    }));
    kill(child.pid(), SIGKILL);
  }
  const std::string line = split(box.read("out.json.journal"), '\n')[1];
  box.use_script();
  Strings again = command;
  again.insert(again.end(), {"--resume", "--devices", "0,1"});
  const Ran ran = box.ksweep(again);
  ASSERT_EQ(ran.code, 0) << ran.output;
  const Json first = Json::parse(line.substr(line.find('{')))["result"];
  EXPECT_EQ(ran.shape()["shape"], first["shape"]);
  EXPECT_EQ(ran.shape()["variants"][0]["time_us"], first["variants"][0]["time_us"]);
  std::set<int> seen;
  for (const Json& shape : ran.results["shapes"])
    EXPECT_TRUE(seen.insert(shape["shape"]["n"].get<int>()).second);
  EXPECT_THAT(winning_modes(ran.results), ElementsAre(0, 1));
}

TEST_P(ScriptedRanges, StepsListedAxesAndRequireAreKeptAndASmallRangeIsExhausted) {
  Json sweep = ranged_sweep();
  sweep["kernel"]["shape"]["kind"] = "a";
  sweep["shapes"] = {{"n", {{"min", 5}, {"max", 70}, {"step", 8}, {"scale", "linear"}}},
                     {"kind", {"a", "b"}}};
  mine(sweep)["require"] = {"n != 16", "MODE != 3"};
  const Ran ran = box.run(sweep);
  ASSERT_EQ(ran.code, 0) << ran.output;
  std::multiset<int> seen;
  for (const Json& shape : ran.results["shapes"]) seen.insert(shape["shape"]["n"].get<int>());
  EXPECT_THAT(seen, ElementsAre(8, 8, 24, 24, 32, 32, 40, 40, 48, 48, 56, 56, 64, 64));
  EXPECT_THAT(winning_modes(ran.results), ElementsAre(2));

  const Ran listed = box.run(sweep, {"--shape", "n=8"});
  EXPECT_EQ(listed.results["shapes"].size(), 2);
  EXPECT_FALSE(listed.results.contains("ranges"));
}

TEST_P(ScriptedRanges, NothingWinsWhenEveryVariantFailsSomewhere) {
  const Ran ran = box.run(ranged_sweep(), {"--only", "MODE=2", "--time-limit", "0.1"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.output, HasSubstr("every variant fails somewhere"));
  EXPECT_NE(box.ksweep({"export", "out.json", "-o", "table.json"}).code, 0);
}

TEST_P(ScriptedRanges, ABadRangeIsRefusedByItsAxis) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {R"({"min": 9, "max": 8})", "swap them"},
      {R"({"min": 9, "max": 15, "step": 8})", "no multiple of the step 8"},
      {R"({"min": 1, "max": 8, "step": 0})", "1 or more"},
      {R"({"min": 1.5, "max": 8})", "an integer"},
      {R"({"min": 1})", "max"},
      {R"({})", "min"},
      {R"({"min": 1, "max": 8, "scale": "lin"})", "linear"},
      {R"({"min": 1, "max": 9223372036854775807})", "limit"}};
  Json sweep = ranged_sweep();
  for (const auto& [range, words] : cases) {
    sweep["shapes"]["n"] = Json::parse(range);
    const Ran ran = box.run(sweep);
    EXPECT_EQ(ran.code, 2) << range;
    EXPECT_THAT(ran.output, AllOf(HasSubstr("sweep.json: shapes.n"), HasSubstr(words)));
  }
}

KSWEEP_ON_STEADY_CLOCKS(RangeRuns);
KSWEEP_ON_DEVICES(ScriptedRanges, "scripted");

}  // namespace
}  // namespace ksweep::test
