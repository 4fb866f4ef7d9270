#include "model/choices.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

using Verification = OnTargets;

Json x_and_y() {
  return Json::parse(R"({"x": {"type": "f32", "size": "n", "role": "in"},
                         "y": {"type": "f32", "size": "n", "role": "out"}})");
}

// The reference copies x; MODE m is off by m%.
constexpr const char* scaled_copy = R"(
    template <int MODE> KERNEL variant(const float* x, float* y, int n) {
      for (int i = 0; i < n; ++i) y[i] = x[i] * (1 + 0.01F * MODE);
    }
    KERNEL reference(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = x[i]; })";

TEST_P(Verification, EveryTypeIsComparedToItsLastElement) {
  Json sweep =
      sweep_of(R"(
    inline void copy(const unsigned char* x, unsigned char* y, int n) { for (int i = 0; i < n; ++i) y[i] = x[i]; }
    KERNEL reference(const unsigned char* x, unsigned char* y, int bytes) { copy(x, y, bytes); }
    template <int MODE> KERNEL variant(const unsigned char* x, unsigned char* y, int bytes) {
      copy(x, y, MODE == 1 ? bytes - 1 : bytes);
      if (MODE == 2) y[bytes - 1] ^= 0x84;
      if (MODE == 3) y[bytes] = 0;
    })",
               Json::parse(R"({"x": {"type": "type", "size": 37, "role": "in", "fill": [1, 2]},
                                        "y": {"type": "type", "size": 37, "role": "out"}})"),
               4);
  sweep["kernel"]["shape"]["type"] = "f32";
  for (const std::string& type : names_of<ElementType>()) {
    const int bits = type == "e2m1"   ? 4
                     : type[0] == 'e' ? 8
                                      : std::stoi(type.substr(type.find_first_of("12368")));
    sweep["shapes"].push_back({{"type", type}, {"n", (37 * bits + 7) / 8}});
  }
  const Ran ran = box.run(sweep, {"--cache", "warm"});
  for (std::size_t i = 0; i < sweep["shapes"].size(); ++i) {
    EXPECT_THAT(ran.statuses(i), ElementsAre("ok", "wrong", "wrong", "wrong"))
        << sweep["shapes"][i];
  }
}

TEST_P(Verification, NoIntegerValueHidesAnUnwrittenOutput) {
  const Json buffers = Json::parse(R"({"y": {"type": "i32", "size": 1, "role": "out"}})");
  Json sweep = sweep_of(R"(KERNEL reference(int* y, int n) { if (n != 7) *y = n; }
                           template <int MODE> KERNEL variant(int* y, int n) { if (MODE == 0) *y = n; })",
                        buffers, 2);
  sweep["shapes"]["n"] = {-1, 0, 0x55555555};
  const Ran ran = box.run(sweep);
  for (const std::size_t shape : {0, 1, 2})
    EXPECT_THAT(ran.statuses(shape), ElementsAre("ok", "wrong"));
  const Ran lazy_reference = box.run(sweep, {"--shape", "n=7"});
  EXPECT_EQ(lazy_reference.code, 2);
  EXPECT_THAT(lazy_reference.output, HasSubstr("not written"));
}

TEST_P(Verification, TolerancesBelongToTheBufferOrTheImplementation) {
  Json sweep = sweep_of(scaled_copy, x_and_y(), 3);
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok", "wrong", "wrong"));
  sweep["kernel"]["buffers"]["y"]["tolerance"] = {{"nmse", 2e-4}};
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok", "ok", "wrong"));
  sweep["kernel"]["buffers"]["y"].erase("tolerance");
  sweep["kernel"]["implementations"]["loose"] = mine(sweep);
  sweep["kernel"]["implementations"]["loose"]["tolerance"]["y"]["rel"] = 0.015;
  const Ran ran = box.run(sweep);
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "wrong", "wrong", "ok", "ok", "wrong"));
  EXPECT_EQ(ran.results["implementations"][1]["tolerance"]["y"]["rel"], 0.015);
}

TEST_P(Verification, AToleranceMayFollowTheShape) {
  Json sweep = sweep_of(scaled_copy, x_and_y(), 3);
  sweep["shapes"] = {{"n", {100, 200}}};
  sweep["kernel"]["buffers"]["y"]["tolerance"] = {{"rel", "n < 200 ? 0.005 : 0.015"}};
  const Ran ran = box.run(sweep);
  EXPECT_EQ(ran.results["shapes"][0]["variants"][1]["status"], "wrong");
  EXPECT_EQ(ran.results["shapes"][1]["variants"][1]["status"], "ok");

  sweep["kernel"]["buffers"]["y"]["tolerance"] = {{"nmse", "(150 - n) * 1e-6"}};
  const Ran refused = box.run(sweep);
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.output, HasSubstr("at n=200: a tolerance cannot be negative"));
}

TEST_P(Verification, OneBadRowCannotHideAmongMany) {
  // Rows are 37 long, so they straddle chunks and warps. MODE m puts the last row off by m%.
  Json sweep = sweep_of(R"(
      template <int MODE> KERNEL variant(const float* x, float* y, int n) {
        for (int i = 0; i < n * 37; ++i) y[i] = x[i] * (i / 37 == n - 1 ? 1 + 0.01F * MODE : 1);
      }
      KERNEL reference(const float* x, float* y, int n) { for (int i = 0; i < n * 37; ++i) y[i] = x[i]; })",
                        Json::parse(R"({"x": {"type": "f32", "dims": ["n", 37], "role": "in"},
                                        "y": {"type": "f32", "dims": ["n", 37], "role": "out"}})"),
                        3);
  sweep["shapes"] = {{"n", 100}};
  Json& y = sweep["kernel"]["buffers"]["y"];
  y["tolerance"] = {{"nmse", 2e-4}};
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok", "ok", "ok"));
  y["tolerance"] = {{"row_nmse", 2e-4}};
  const Ran ran = box.run(sweep);
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "ok", "wrong"));
  EXPECT_THAT(ran.detail(2), HasSubstr("nmse is over 0.0002 in 1 row, such as 0.0004 in [99]"));

  y.erase("dims");
  y["size"] = "n * 37";
  const Ran refused = box.run(sweep);
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.output, AllOf(HasSubstr("tolerance.row_nmse"), HasSubstr("\"dims\"")));
}

TEST_P(Verification, AWeakCheckDrawsAWarning) {
  Json sweep = sweep_of(scaled_copy, x_and_y());
  EXPECT_FALSE(box.run(sweep).shape().contains("warnings"));
  sweep["kernel"]["buffers"]["x"]["fill"] = "zeros";
  EXPECT_THAT(
      box.run(sweep).output,
      HasSubstr(
          "warning: the check of \"y\" proves little: the reference's output is nearly all zeros"));
  sweep["kernel"]["buffers"]["x"]["fill"] = {{"normal", {0, 1e-7}}};
  EXPECT_THAT(box.run(sweep).shape()["warnings"].dump(),
              HasSubstr("inside the absolute tolerance"));
  sweep["kernel"]["buffers"]["x"]["fill"] =
      sweep["kernel"]["buffers"]["y"]["fill"] = {{"constant", 2}};
  sweep["kernel"]["buffers"]["y"]["role"] = "inout";
  EXPECT_THAT(box.run(sweep).output, HasSubstr("leaves it unchanged would pass"));
}

TEST_P(Verification, InputsFollowTheSeed) {
  const Json sweep = sweep_of(R"(
    KERNEL reference(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = x[i]; }
    template <int MODE> KERNEL variant(const float* x, float* y, int n) {
      for (int i = 0; i < n; ++i) y[i] = i == 0 ? 99 : x[i];
    })",
                              x_and_y());
  const std::string first = box.run(sweep, {"--seed", "1"}).detail(0);
  EXPECT_THAT(first, HasSubstr("[0] = 99 for"));
  EXPECT_EQ(box.run(sweep, {"--seed", "1"}).detail(0), first);
  EXPECT_NE(box.run(sweep, {"--seed", "2"}).detail(0), first);
}

TEST_P(Verification, FilesSequencesAndGeneratorsFillInputs) {
  box.write("x.npy", npy_file("|i1", "(3,)", "\x05\x06\x07"));
  Json sweep = sweep_of(
      R"(
    KERNEL generate(const int* steps, float* made, long long seed) { for (int i = 0; i < 3; ++i) made[i] = steps[i] + seed; }
    KERNEL reference(const float* file, const int* steps, const float* made, float* y, int) {
      for (int i = 0; i < 3; ++i) y[i] = file[i] + 100 * made[i];
    }
    template <int MODE> KERNEL variant(const float*, const int*, const float*, float* y, int) {
      y[0] = 1905, y[1] = 2106, y[2] = 2307;
    })",
      Json::parse(
          R"({"file": {"type": "f32", "size": 3, "role": "in", "fill": {"file": "x.npy", "convert": true}},
                         "steps": {"type": "i32", "size": 3, "role": "in", "fill": {"sequence": [10, 2]}},
                         "made": {"type": "f32", "size": 3, "role": "in"},
                         "y": {"type": "f32", "size": 3, "role": "out"}})"));
  sweep["kernel"]["buffers"]["made"]["fill"]["generator"] = {
      {"source", "kernel.cpp"}, {"launch", launch("generate", {"steps", "made", "i64(run.seed)"})}};
  // The constants pass the first check, and fail only once the generator is given another seed.
  EXPECT_THAT(box.run(sweep, {"--seed", "9"}).detail(0),
              AllOf(HasSubstr("on the inputs of another seed"), HasSubstr("3 of 3 elements")));
}

TEST_P(Verification, LaunchesShareScratchThatStartsPoisoned) {
  Json sweep = sweep_of(R"(
    KERNEL reference(float*, float* y, int n) { *y = n + 1; }
    template <int MODE> KERNEL first(float* between, int n) { if (MODE == 0) *between = n; }
    KERNEL second(const float* between, float* y) { *y = *between + 1; })",
                        Json::parse(R"({"between": {"type": "f32", "size": 1, "role": "scratch"},
                                        "y": {"type": "f32", "size": 1, "role": "out"}})"),
                        2);
  mine(sweep)["launch"] = Json::array({launch("first<MODE>", Json::array({"between", "i32(n)"})),
                                       launch("second", Json::array({"between", "y"}))});
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok", "wrong"));
}

TEST_P(Verification, IsNeverSkippedInSilence) {
  Json sweep = sweep_of(scaled_copy, x_and_y(), 2);
  sweep["kernel"].erase("reference");
  const Ran refused = box.run(sweep);
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.output, HasSubstr("--no-verify"));
  const Ran ran = box.run(sweep, {"--no-verify"});
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "ok"));
  EXPECT_EQ(ran.results["verified"], false);
  EXPECT_THAT(ran.output, HasSubstr("NOT VERIFIED"));
}

KSWEEP_ON_BOTH_TARGETS(Verification);

}  // namespace
}  // namespace ksweep::test
