// What a GPU does to the worker, the race and `compare`, played from a script.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

using testing::Each;

// The variants spend 20, 220 and 420 µs, by which a script can tell them apart.
class Scripted : public testing::Test {
 protected:
  Scripted() {
    box.use_script();
    sweep = doubling_sweep(box, 3);
  }

  Ran run(const Json& script, const Strings& flags = {}) const {
    box.use_script(script);
    return box.run(sweep, flags);
  }

  Sandbox box;
  Json sweep;
};

TEST_F(Scripted, TimesAreTheScriptsAndRepeatExactly) {
  const Json script = {{"time_us", "500 - spent + noise"}, {"name", "card"}};
  const Ran ran = run(script);
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_EQ(ran.results["environment"]["device"], "scripted card");
  EXPECT_EQ(ran.shape()["winner"]["parameters"]["MODE"], 2);
  EXPECT_NEAR(ran.winning_us(), 80, 0.5);
  EXPECT_EQ(run(script).shape()["winner"], ran.shape()["winner"]);
}

TEST_F(Scripted, ASampleSpansAllItsLaunches) {
  mine(sweep)["launch"] = Json(3, mine(sweep)["launch"]);
  EXPECT_NEAR(run({{"time_us", "spent"}}).winning_us(), 60, 0.25);
}

TEST_F(Scripted, OnlyWarmSamplesFindTheirBuffersInTheCache) {
  const Json script = {{"time_us", "is_cached ? spent : 2 * spent"}};
  EXPECT_NEAR(run(script, {"--cache", "warm"}).winning_us(), 20, 0.04);
  EXPECT_NEAR(run(script, {"--cache", "cold"}).winning_us(), 40, 0.04);
  EXPECT_NEAR(run(script, {"--cache", "memset"}).winning_us(), 40, 0.04);
}

TEST_F(Scripted, TheRaceSamplesCloseRivalsAndSparesAClearLoser) {
  const Ran ran =
      run({{"time_us", "(spent == 20 ? 101.5 : spent == 220 ? 100 : 200) + 2 * noise"}});
  EXPECT_EQ(ran.shape()["winner"]["parameters"]["MODE"], 1);
  EXPECT_GE(ran.variant("MODE", 0)["samples"], 8);
  EXPECT_LE(ran.variant("MODE", 2)["samples"], 3);
}

TEST_F(Scripted, ALostRecordVoidsItsSampleAndNoOther) {
  mine(sweep)["launch"] = Json(2, mine(sweep)["launch"]);
  const Ran ran = run({{"time_us", "spent"}, {"lost", "noise > 1"}}, {"--samples", "40"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  for (const double sample : ran.shape()["winner"]["samples_us"]) EXPECT_NEAR(sample, 40, 0.15);
  EXPECT_GT(ran.variant("MODE", 0).value("voided_samples", 0), 0);
}

TEST_F(Scripted, ATimerThatLosesEveryRecordEndsTheRun) {
  const Ran ran = run({{"lost", "true"}});
  EXPECT_EQ(ran.code, 3);
  EXPECT_THAT(ran.output, HasSubstr("no sound record"));
}

// A fault shows only at the next wait, when later variants have been launched too.
TEST_F(Scripted, AFailureMarksItsVariantAloneWhileVerifiedOrTimed) {
  for (const auto& [key, status] :
       {std::pair("fault", "crash"), {"hang", "timeout"}, {"refused", "launch_error"}}) {
    for (const std::string when : {"sample < 0", "sample >= 0"}) {
      const Ran ran = run({{key, "spent == 220 && " + when}}, {"--timeout", "1"});
      EXPECT_THAT(ran.statuses(), ElementsAre("ok", status, "ok")) << key << " when " << when;
    }
  }
}

TEST_F(Scripted, AWinnerThatFaultsLateGivesWayToTheNext) {
  const Ran ran = run({{"fault", "spent == 20 && sample > 20"}});
  EXPECT_THAT(ran.statuses(), ElementsAre("crash", "ok", "ok"));
  EXPECT_EQ(ran.shape()["winner"]["parameters"]["MODE"], 1);
}

TEST_F(Scripted, ThrottledSamplesAreTakenAgain) {
  const Ran ran =
      run({{"time_us", "is_throttled ? 2 * spent : spent"}, {"throttled", "batch == 0"}});
  EXPECT_NEAR(ran.variant("MODE", 2)["time_us"], 420, 0.04);
  EXPECT_GT(ran.shape()["noise"]["redone_samples"], 0);
  EXPECT_THAT(ran.output, Not(HasSubstr("throttled")));
}

TEST_F(Scripted, LastingThrottlingAndOtherProcessesAreWarnedOf) {
  const Ran ran = run({{"throttled", "true"}, {"other_processes", 2}});
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.output, AllOf(HasSubstr("stayed throttled (power_cap)"),
                                HasSubstr("shared with another process")));
  EXPECT_EQ(ran.shape()["noise"]["other_processes"], 2);
}

TEST_F(Scripted, ATimeLimitCountsScriptedTime) {
  sweep["shapes"]["n"] = {1, 2, 3, 4, 5, 6};
  const Json script = {{"time_us", "100000 * spent"}};
  const Ran cut = run(script, {"--time-limit", "100"});
  EXPECT_EQ(cut.results["complete"], false);
  EXPECT_THAT(cut.shape(5).value("skipped", ""), HasSubstr("time limit"));
  EXPECT_EQ(run(script, {"--time-limit", "100000"}).results["complete"], true);
}

TEST_F(Scripted, StoredRunsAreComparedThroughTheirNoise) {
  sweep["shapes"]["n"] = {8, 16};
  const auto store = [&](const std::string& name, const std::string& time) {
    run({{"time_us", time}});
    fs::rename(box.path("out.json"), box.path(name));
  };
  store("base.json", "spent + 0.2 * noise");
  store("same.json", "spent - 0.2 * noise");
  store("slow.json", "1.5 * spent + 0.2 * noise");
  const auto compare = [&](const std::string& other) {
    return box.ksweep({"compare", "base.json", other, "--fail-above", "10%", "-o", "out.json"});
  };
  EXPECT_EQ(compare("same.json").code, 0);
  const Ran slow = compare("slow.json");
  EXPECT_EQ(slow.code, 1);
  EXPECT_THAT(slow.verdicts(), AllOf(testing::SizeIs(2), Each("slower")));
}

TEST_F(Scripted, AMistakeInTheScriptIsNamed) {
  const Ran ran = run({{"fault", "spnet > 1"}});
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.output, AllOf(HasSubstr("device_script.json: fault"), HasSubstr("spent")));
}

}  // namespace
}  // namespace ksweep::test
