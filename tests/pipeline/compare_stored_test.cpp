#include "results/write_results.hpp"
#include "support/planted.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

class ComparingStored : public testing::Test {
 protected:
  // V0 takes the time given for its n, and V1, the baseline, 500 µs. No time means that both fail.
  static Results timed(const std::vector<std::pair<std::int64_t, double>>& times) {
    std::vector<Bindings> shapes;
    for (const auto& entry : times) shapes.push_back({{"n", entry.first}});
    const std::map by_size(times.begin(), times.end());
    Results results =
        planted_results(shapes, 2, [&](const Bindings& shape, std::int64_t v) -> Planted {
          const double time = by_size.at(axis(shape, "n"));
          return time == 0 ? Planted(Status::wrong) : v == 0 ? time : 500;
        });
    for (ShapeResult& shape : results.shapes) {
      if (shape.winner) shape.baseline = Finalist{shape.variants[1].name, *shape.variants[1].time};
    }
    return results;
  }

  Ran compare(const Results& a, const Results& b, const Strings& flags = {}) const {
    box.write("a.json", results_text(a));
    box.write("b.json", results_text(b));
    return compare_files(flags);
  }

  Ran compare_files(Strings flags = {}) const {
    flags.insert(flags.begin(), {"compare", "a.json", "b.json", "-o", "out.json"});
    return box.ksweep(flags);
  }

  Sandbox box;
};

TEST_F(ComparingStored, MatchesByShapeAndGivesEachItsVerdict) {
  const Ran ran = compare(timed({{1, 100}, {2, 100}, {3, 100}, {4, 100}, {5, 100}}),
                          timed({{6, 9}, {4, 0}, {3, 101}, {2, 125}, {1, 80}}));
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.verdicts(),
              ElementsAre("faster", "slower", "unsure", "broken", "only_a", "only_b"));
  EXPECT_EQ(ran.shape(1)["ratio"], 1.25);
  EXPECT_NEAR(ran.results["geometric_mean"], std::cbrt(1.01), 1e-6);
}

TEST_F(ComparingStored, ASideThatLacksAnAxisHasItsDefault) {
  const std::vector<Bindings> shapes = {{{"n", 1}, {"type", "bf16"}}, {{"n", 1}, {"type", "f32"}}};
  Results later = planted_results(shapes, 1, [&](const Bindings& shape, std::int64_t) -> Planted {
    return shape == shapes[0] ? 10.0 : 200.0;
  });
  later.default_shape = shapes[1];
  EXPECT_THAT(compare(timed({{1, 100}}), later).verdicts(), ElementsAre("slower", "only_b"));
  EXPECT_THAT(compare(later, timed({{1, 100}})).verdicts(), ElementsAre("only_a", "faster"));
}

TEST_F(ComparingStored, TheGateFailsOnASureRegressionABrokenOrALostShape) {
  const Results a = timed({{1, 100}, {2, 100}});
  const Strings gate = {"--fail-above", "5%"};
  EXPECT_EQ(compare(a, timed({{1, 100}, {2, 106}, {3, 1}}), gate).code, 0);
  EXPECT_EQ(compare(a, timed({{1, 50}, {2, 110}}), gate).code, 1);
  EXPECT_EQ(compare(a, timed({{1, 100}, {2, 0}}), {"--fail-above", "5%", "--allow-missing"}).code,
            1);
  EXPECT_EQ(compare(a, timed({{1, 100}}), gate).results["gate"]["passed"], false);
  EXPECT_EQ(compare_files({"--fail-above", "5%", "--allow-missing"}).code, 0);
}

TEST_F(ComparingStored, SaysWhatChangedAndWarnsOfOtherConditions) {
  Results a = timed({{1, 100}});
  Results b = timed({{1, 900}});
  a.shapes[0].variants[0].builds = {{"impl", "f", {}, Resources{32}}};
  b.shapes[0].variants[1].builds = {{"impl", "f", {}, Resources{64, 8, 4}}};
  b.environment.device = "Other";
  b.environment.cache = "warm";
  EXPECT_THAT(compare(a, b, {"--markdown"}).output,
              AllOf(HasSubstr("| n=1 | 100.0 us | 500.0 us | 5.000 |"),
                    HasSubstr("| V 0 -> 1; registers 32 -> 64; spills 0 -> 12 bytes |"),
                    HasSubstr("the device differs"), HasSubstr("the cache mode differs"),
                    Not(HasSubstr("the timer differs"))));
  EXPECT_EQ(compare_files({"--pin", "baseline"}).shape()["ratio"], 1);
  box.ksweep({"export", "a.json", "-o", "table.json"});
  EXPECT_EQ(compare_files({"--pin", "table.json"}).shape()["ratio"], 9);
}

TEST_F(ComparingStored, ASideThatListsAShapeButHasNoTimeThereIsBroken) {
  const Strings gate = {"--fail-above", "5%", "--allow-missing"};
  const Results sound = timed({{1, 100}, {2, 100}});
  Results skipped = sound;
  skipped.shapes[1] = {skipped.shapes[1].shape, "too big"};
  const Results wrong = timed({{1, 100}, {2, 0}});
  for (const auto& [a, b] : {std::pair(wrong, sound), std::pair(skipped, sound),
                             std::pair(sound, skipped), std::pair(skipped, skipped)}) {
    const Ran ran = compare(a, b, gate);
    EXPECT_EQ(ran.code, 1) << ran.output;
    EXPECT_THAT(ran.verdicts(), ElementsAre(Not("broken"), "broken"));
  }
  // What a time limit cut off is only missing.
  skipped.complete = false;
  const Ran ran = compare(sound, skipped, gate);
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.verdicts(), ElementsAre(Not("broken"), "only_a"));
}

TEST_F(ComparingStored, EachShapesWarningsOfBothFilesComeThrough) {
  Results a = timed({{1, 100}, {2, 100}});
  Results b = timed({{1, 100}, {3, 100}});
  a.shapes[0].warnings = b.shapes[0].warnings = {"the check of y proves little"};
  a.shapes[1].warnings = {"only in A"};
  b.shapes[1].warnings = {"only in B"};
  const Ran ran = compare(a, b, {"--markdown"});
  EXPECT_EQ(ran.results["warnings"],
            Json({"the check of y proves little", "only in A", "only in B"}));
  for (const std::string warning : ran.results["warnings"]) {
    EXPECT_THAT(ran.output, AllOf(HasSubstr("\nWarning: " + warning + "\n"),
                                  HasSubstr("warning: " + warning + "\n")));
  }
}

TEST_F(ComparingStored, AnotherDeviceOrCacheModeIsInTheVerdictAndTheReport) {
  Results b = timed({{1, 100}});
  b.environment.device = "Other";
  b.environment.cache = "warm";
  const std::string verdict =
      "Passed: no shape is surely slower by more than 2%. The sides are NOT ALIKE: the device "
      "differs: Card in A, Other in B; the cache mode differs: cold in A, warm in B.\n";
  const Ran ran = compare(timed({{1, 100}}), b, {"--fail-above", "2%"});
  EXPECT_THAT(ran.output, HasSubstr(verdict));
  EXPECT_EQ(ran.results["differences"].size(), 2);
  EXPECT_THAT(compare_files({"--fail-above", "2%", "--markdown"}).output, HasSubstr(verdict));
  box.ksweep({"report", "out.json", "-o", "site"});
  EXPECT_THAT(box.read("site/summary.md"), HasSubstr(verdict));
}

TEST_F(ComparingStored, AnUndecidedShapeFailsFarPastTheLimitAndWarnsNearIt) {
  const auto noisy = [&](double time) {
    Results results = timed({{1, 100}, {2, time}});
    results.shapes[1].winner->time = {time, time / 2, time * 2, 3};
    return compare(timed({{1, 100}, {2, 100}}), results, {"--fail-above", "2%"});
  };
  const Ran far = noisy(150);
  EXPECT_EQ(far.code, 1);
  EXPECT_THAT(far.output, AllOf(HasSubstr("unsure (fails)"), HasSubstr("it is not sure")));
  box.ksweep({"report", "out.json", "-o", "site"});
  EXPECT_THAT(box.read("site/summary.md"), HasSubstr("FAILED at 1 shape"));
  for (const double time : {104, 99}) {
    const Ran near = noisy(time);
    EXPECT_EQ(near.code, 0);
    EXPECT_THAT(near.output, AllOf(HasSubstr("But the gate CANNOT TELL at 1 shape."),
                                   HasSubstr("warning: the gate CANNOT TELL")));
  }
}

TEST_F(ComparingStored, TheLeastChangeIsWhereTheVerdictTurns) {
  const Results a = timed({{1, 100}});
  const Ran ran = compare(a, timed({{1, 100.1}}));
  const double least = ran.results["least_change"];
  EXPECT_THAT(ran.output, HasSubstr(fmt::format("could have been seen: {:.1f}%.", 100 * least)));
  EXPECT_THAT(compare(a, timed({{1, 100 + 101 * least}})).verdicts(), ElementsAre("slower"));
  EXPECT_THAT(compare(a, timed({{1, 100 + 99 * least}})).verdicts(), ElementsAre("unsure"));
}

TEST_F(ComparingStored, ReadsGoogleBenchmarkInAnyUnit) {
  box.write("a.json", R"({"benchmarks": [
    {"name": "copy/8", "real_time": 2000, "time_unit": "ns"}, {"name": "copy/8", "real_time": 2002, "time_unit": "ns"},
    {"name": "copy/8", "real_time": 2001, "time_unit": "ns"},
    {"name": "copy/8_stddev", "run_name": "copy/8", "aggregate_name": "stddev", "real_time": 1, "time_unit": "ns"},
    {"name": "copy_BigO", "aggregate_name": "BigO"}, {"name": "sum/n:2", "real_time": 1, "time_unit": "s"}]})");
  box.write("b.json",
            R"({"benchmarks": [{"name": "sum/n:2", "error_occurred": true, "error_message": "no"},
    {"name": "copy/8/manual_time_mean", "run_name": "copy/8/manual_time", "aggregate_name": "mean", "real_time": 0.004002, "time_unit": "ms"}]})");
  const Ran ran = compare_files();
  EXPECT_THAT(ran.verdicts(), ElementsAre("slower", "broken"));
  EXPECT_EQ(ran.shape()["ratio"], 2);

  compare(timed({{1, 100}, {2, 50}}), timed({{2, 25}, {1, 100}}));
  box.ksweep({"export", "b.json", "--format", "gbench", "-o", "gbench.json"});
  fs::rename(box.path("gbench.json"), box.path("b.json"));
  EXPECT_THAT(compare_files().verdicts(), ElementsAre("unsure", "faster"));
}

TEST_F(ComparingStored, AnEmptyComparisonNeverPasses) {
  Results other_kernel = timed({{1, 100}});
  other_kernel.kernel = "other";
  for (const Results& b : {timed({{2, 100}}), other_kernel}) {
    const Ran ran = compare(timed({{1, 100}}), b, {"--allow-missing"});
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.output, HasSubstr("no shape in common"));
  }
  box.write("b.json", R"({"benchmarks": []})");
  EXPECT_EQ(compare_files().code, 2);
  EXPECT_EQ(box.ksweep({"compare", "a.json", "a.json", "-o", "a.json"}).code, 2);
}

}  // namespace
}  // namespace ksweep::test
