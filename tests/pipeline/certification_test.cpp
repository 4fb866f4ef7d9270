// Who is certified, what follows from it, and that right kernels pass.

#include <set>
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

Json in_and_out() {
  return Json::parse(
      R"({"x": {"type": "f32", "size": "n", "role": "in"}, "y": {"type": "f32", "size": "n", "role": "out"}})");
}

class Certifying : public OnTargets {
 protected:
  // `body` follows a right output.
  Json doubling(const std::string& body, int modes) const {
    return sweep_of(fmt::format(R"(
      KERNEL reference(const float* x, float* y, int n) {{ for (int i = 0; i < n; ++i) y[i] = 2 * x[i]; }}
      template <int MODE> KERNEL variant(const float* x, float* y, int n) {{
        const bool was_right = y[0] == 2 * x[0];
        for (int i = 0; i < n; ++i) y[i] = 2 * x[i];
        {}
      }})",
                                body),
                    in_and_out(), modes);
  }

  std::set<int> exported(Strings flags = {}, const std::string& results = "out.json") const {
    flags.insert(flags.begin(), {"export", results, "-o", "table.json"});
    const Ran ran = box.ksweep(flags);
    EXPECT_EQ(ran.code, 0) << ran.output;
    std::set<int> modes;
    const Json table = Json::parse(box.read("table.json"));
    for (const Json& variant : table["devices"].front()["variants"])
      modes.insert(variant["parameters"]["MODE"].get<int>());
    return modes;
  }

  // Sees nothing but a NaN in its guard zone until certification puts other values there.
  static constexpr const char* stray_maximum = "y[0] += fmaxf(x[n], 100) - 100;";
};

TEST_P(Certifying, WinnersTheBaselineAndFallbacksAreCertifiedAndFarLosersAreNot) {
  Json sweep = doubling("spend(50 + 20 * MODE);", 14);
  sweep["shapes"]["n"] = {8, 16};
  mine(sweep)["require"] = {"MODE >= 11 || n % 8 == 0"};
  sweep["kernel"]["baseline"] = {{"implementation", "mine"}, {"parameters", {{"MODE", 13}}}};
  const Ran ran = box.run(sweep);
  for (const std::size_t shape : {0, 1}) {
    for (const int mode : {0, 11, 13})
      EXPECT_EQ(ran.variant("MODE", mode, shape).value("certified", false), true) << mode;
    EXPECT_FALSE(ran.variant("MODE", 12, shape).contains("certified"));
  }
  EXPECT_EQ(ran.variant("MODE", 0, 1)["checked_launches"], 128);
  EXPECT_THAT(ran.output, HasSubstr("Certified: 9 variants"));
  EXPECT_THAT(exported(), ElementsAre(0, 11));

  Json results = ran.results;
  for (Json& shape : results["shapes"]) shape["variants"][0].erase("certified");
  box.write("edited.json", results.dump());
  EXPECT_THAT(exported({}, "edited.json"), ElementsAre(1, 11));
}

TEST_P(Certifying, AFailureAtOneShapeCountsAtAllAndTheNextTakesThePlace) {
  Json sweep = doubling(
      fmt::format("spend(100 + 100 * MODE); if (MODE < 11 && n == 16) {}", stray_maximum), 13);
  sweep["shapes"]["n"] = {8, 16, 32};
  sweep["kernel"]["baseline"] = {{"implementation", "mine"}, {"parameters", {{"MODE", 0}}}};
  const Ran ran = box.run(sweep, {"--seed", "5"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  for (const std::size_t shape : {0, 1, 2}) {
    EXPECT_EQ(ran.shape(shape)["winner"]["parameters"]["MODE"], 11);
    EXPECT_GE(ran.shape(shape)["winner"]["samples"], 12);
    EXPECT_TRUE(ran.shape(shape)["baseline"].is_null());
    EXPECT_EQ(ran.variant("MODE", 0, shape)["certified"], false);
  }
  EXPECT_THAT(ran.detail(0, 0),
              HasSubstr("failed certification at another shape: n=16, at moved addresses"));
  EXPECT_THAT(exported(), ElementsAre(11));

  const std::string repeat = "ksweep run sweep.json --shape n=16 --seed 5 --only mine,MODE=0";
  ASSERT_THAT(ran.output, HasSubstr("to repeat it: " + repeat + "\n"));
  const Strings words = split(repeat, ' ');
  EXPECT_EQ(box.run_file("sweep.json", {words.begin() + 3, words.end()}).detail(0),
            ran.detail(0, 1));
}

TEST_P(Certifying, AFailureInOneFileKeepsTheVariantOutOfATableOfSeveral) {
  const Json sweep = doubling(
      fmt::format("spend(100 + 100 * MODE); if (MODE == 0 && n == 16) {}", stray_maximum), 2);
  EXPECT_EQ(box.run(sweep, {"--shape", "n=8"}).shape()["winner"]["parameters"]["MODE"], 0);
  fs::rename(box.path("out.json"), box.path("small.json"));
  box.run(sweep, {"--shape", "n=16"});
  EXPECT_THAT(exported({"small.json"}), ElementsAre(1));
}

TEST_P(Certifying, AKeptTableVouchesForItsPicksOnlyOnTheSameSources) {
  box.run(doubling("spend(1000 + 5 * MODE);", 2));
  Json results = Json::parse(box.read("out.json"));
  EXPECT_THAT(exported(), ElementsAre(0));
  fs::rename(box.path("table.json"), box.path("kept.json"));
  results["shapes"][0]["variants"][0].erase("certified");
  box.write("out.json", results.dump());
  EXPECT_THAT(exported({"--keep", "kept.json"}), ElementsAre(0));
  results["provenance"]["source_digest"] = "edited";
  box.write("out.json", results.dump());
  EXPECT_THAT(exported({"--keep", "kept.json"}), ElementsAre(1));
  EXPECT_THAT(box.ksweep({"export", "out.json", "--keep", "kept.json"}).output,
              HasSubstr("cannot hold picks"));
}

TEST_P(Certifying, NoVariantGainsFromWhatItsLastLaunchLeft) {
  const Json sweep = doubling("spend(was_right ? 10 : 300);", 1);
  for (const char* mode : {"cold", "warm", "steady"}) {
    const Ran ran = box.run(sweep, {"--cache", mode});
    for (const double sample : ran.shape()["winner"]["samples_us"]) ASSERT_GE(sample, 300) << mode;
  }
}

TEST_P(Certifying, NoVerifySkipsAllOfIt) {
  const Ran ran =
      box.run(doubling("static int launches; if (launches++ > 0) y[0] = NAN;", 1), {"--no-verify"});
  EXPECT_THAT(ran.statuses(), ElementsAre("ok"));
  EXPECT_FALSE(ran.results.contains("certification"));
  EXPECT_FALSE(ran.variant("MODE", 0).contains("certified"));
}

TEST_P(Certifying, AnOverflowOnLargeInputsIsAWarningThatTravels) {
  Json sweep = sweep_of(R"(
    inline void softmax(const float* x, float* y, int n, bool shifts) {
      float top = shifts ? x[0] : 0, sum = 0;
      for (int i = 0; i < n && shifts; ++i) top = fmaxf(top, x[i]);
      for (int i = 0; i < n; ++i) sum += y[i] = expf(x[i] - top);
      for (int i = 0; i < n; ++i) y[i] /= sum;
    }
    KERNEL reference(const float* x, float* y, int n) { softmax(x, y, n, true); }
    template <int MODE> KERNEL variant(const float* x, float* y, int n) { softmax(x, y, n, MODE == 0); })",
                        in_and_out(), 2);
  const Ran ran = box.run(sweep);
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "ok"));
  const std::string warning = "certification: mine MODE=1 overflows";
  EXPECT_THAT(ran.output, AllOf(HasSubstr(warning), Not(HasSubstr("likewise")),
                                Not(HasSubstr("MODE=0 overflows"))));
  EXPECT_THAT(box.ksweep({"export", "out.json"}).output, HasSubstr(warning));
  box.ksweep({"report", "out.json", "-o", "report"});
  EXPECT_THAT(box.read("report/index.html"), HasSubstr(warning));

  sweep["kernel"]["buffers"]["x"]["fill"] = {{"normal", {0, 1}}};
  EXPECT_THAT(box.run(sweep).output, Not(HasSubstr("overflows")));
}

TEST_P(Certifying, AWeakCheckIsRepeatedByExport) {
  Json sweep = doubling("", 1);
  sweep["kernel"]["buffers"]["x"]["fill"] = "zeros";
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok"));
  EXPECT_THAT(box.ksweep({"export", "out.json"}).output,
              HasSubstr("out.json: the check of \"y\" proves little"));
}

TEST_P(Certifying, AReferenceThatFailsOnOtherSeedsCostsOnlyAWarning) {
  Json sweep = doubling("", 1);
  box.write("kernel.cpp", box.read("kernel.cpp") + R"(
    KERNEL generate(float* x, int n, int seed) { for (int i = 0; i < n; ++i) x[i] = seed == 0 ? i : NAN; })");
  sweep["kernel"]["buffers"]["x"]["fill"]["generator"] = {
      {"source", "kernel.cpp"}, {"launch", launch("generate", {"x", "i32(n)", "i32(run.seed)"})}};
  const Ran ran = box.run(sweep);
  EXPECT_EQ(ran.variant("MODE", 0)["certified"], true);
  EXPECT_THAT(ran.output, HasSubstr("certified on the inputs that it was timed on"));
}

KSWEEP_ON_STEADY_CLOCKS(Certifying);

using RightKernels = OnTargets;

TEST_P(RightKernels, AtomicsInPlaceUpdatesMasksAndScratchRaiseNoAlarm) {
  const std::string parallel = is_cuda() ? R"(
    #define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    #define ADD atomicAdd
  )"
                                         : R"(
    #define EACH(i, n) for (int i = 0; i < n; ++i)
    template <typename T> T ADD(T* sum, T more) { return (*sum += more) - more; }
  )";
  Json sweep = sweep_of(parallel + R"(
    template <int MODE> KERNEL variant(const float* x, const int* keys, const unsigned char* is_real, float* state,
                                       int* ticket, float* between, float* sum, int* counts, float* y, int n) {
      EACH(i, n) {
        between[i] = x[i] * x[i];
        ADD(sum, between[i]);
        ADD(counts + keys[i], 1);
        if (ADD(ticket, 1) == n - 1) ADD(counts, 1000);
        state[i] = 0.5F * state[i] + x[i];
        if (is_real[i] || MODE == 1) y[i] = is_real[i] ? state[i] : NAN;
      }
    }
    KERNEL reference(const float* x, const int* keys, const unsigned char* is_real, float* state,
                     int*, float*, float* sum, int* counts, float* y, int n) {
      counts[0] += 1000;
      for (int i = 0; i < n; ++i) {
        *sum += x[i] * x[i], ++counts[keys[i]], state[i] = 0.5F * state[i] + x[i];
        if (is_real[i]) y[i] = state[i];
      }
    })",
                        Json::parse(R"({"x": {"type": "f32", "size": "n", "role": "in"},
                         "keys": {"type": "i32", "size": "n", "role": "in", "fill": [0, 9]},
                         "is_real": {"type": "u8", "size": "n", "role": "in", "fill": [0, 1]},
                         "state": {"type": "f32", "size": "n", "role": "inout"},
                         "ticket": {"type": "i32", "size": 1, "role": "scratch", "fill": "zeros"},
                         "between": {"type": "f32", "size": "n", "role": "scratch"},
                         "sum": {"type": "f32", "size": 1, "role": "inout", "fill": "zeros", "tolerance": {"rel": 1e-4}},
                         "counts": {"type": "i32", "size": 10, "role": "inout", "fill": "zeros"},
                         "y": {"type": "f32", "size": "n", "role": "out", "mask": "is_real"}})"),
                        2);
  if (is_cuda()) mine(sweep)["launch"].update({{"grid", 8}, {"block", 128}});
  sweep["shapes"]["n"] = {77, 5000};
  for (const bool resets : {false, true}) {
    for (const char* buffer : {"state", "sum"})
      sweep["kernel"]["buffers"][buffer]["reset"] = resets;
    for (const std::string mode : {"cold", "warm", "steady", "memset"}) {
      const Ran ran = box.run(
          sweep, {"--cache", mode, "--sanitize", mode == "cold" && !resets ? "auto" : "off"});
      for (const std::size_t shape : {0, 1})
        ASSERT_THAT(ran.statuses(shape), ElementsAre("ok", "ok")) << ran.output;
      EXPECT_THAT(ran.output,
                  AllOf(HasSubstr("Certified: 2 variants"), Not(HasSubstr("certification: mine")),
                        Not(HasSubstr("the check of"))));
    }
  }
}

KSWEEP_ON_BOTH_TARGETS(RightKernels);

}  // namespace
}  // namespace ksweep::test
