// No variant can end a sweep, and no faulty one can win.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

using Faults = OnTargets;

TEST_P(Faults, EachMarksItsVariantAlone) {
  const Ran ran =
      box.run_file(project_file("tests/data") / GetParam() / "faults.json", {"--timeout", "0.5"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  const std::vector<std::array<std::string, 3>> expected = {
      {"none", "ok", ""},
      {"slow", "ok", ""},
      {"last_is_off", "wrong", "wrong values in output \"y\": 1 of"},
      {"one_nan", "wrong", "NaN"},
      {"one_infinity", "wrong", "= inf"},
      {"writes_nothing", "wrong", "not written"},
      {"writes_past_end", "wrong", "past its end"},
      {"writes_before_start", "wrong", "before its start"},
      {"copies_past_end", "wrong", "past its end"},
      {"changes_input", "wrong", "changed the input \"x\""},
      {"null_pointer", "crash", is_cuda() ? "illegal memory access" : "Segmentation fault"},
      {"fails_assertion", "crash", "faults.h"},
      {"hangs", "timeout", "--timeout"},
      {"does_not_compile", "compile_error", "this fault is meant not to compile"},
      {"right_only_once", "wrong", "not written"},
      {"crashes_when_timed", "crash", ""},
      {"not_allowed", "excluded", "FAULT != 'not_allowed'"}};
  for (const std::size_t shape : {0, 1}) {
    for (const auto& [fault, status, detail] : expected) {
      const Json& variant = ran.variant("FAULT", fault, shape);
      EXPECT_EQ(variant["status"], status) << fault << ": " << variant.value("detail", "");
      EXPECT_THAT(variant.value("detail", ""), HasSubstr(detail)) << fault;
      EXPECT_EQ(variant.contains("time_us"), status == "ok") << fault;
    }
    EXPECT_EQ(ran.shape(shape)["winner"]["parameters"]["FAULT"], "none");
    EXPECT_EQ(ran.shape(shape)["baseline"]["parameters"]["FAULT"], "slow");
  }
  EXPECT_EQ(ran.variant("FAULT", "drops_ragged_tail", 0)["status"], "ok");
  EXPECT_EQ(ran.variant("FAULT", "drops_ragged_tail", 1)["status"], "wrong");
  EXPECT_THAT(ran.output, HasSubstr("wrong: 3 variants at n=256; n=259\n    wrote outside \"y\""));
  EXPECT_THAT(box.read("out.json"), Not(HasSubstr(project_file("tests").string())));
}

const Json one_output = Json::parse(R"({"y": {"type": "f32", "size": "n", "role": "out"}})");

constexpr const char* fills_ones = R"(
    inline void ones(float* y, int n) { for (int i = 0; i < n; ++i) y[i] = 1; }
    template <int MODE> KERNEL variant(float* y, int n) { ones(y, n); })";

TEST_P(Faults, AFailingReferenceIsBadInputAndKeepsOldResults) {
  box.write("out.json", "{\"old\": true}");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"nonsense();", "compile_error"},
      {"volatile float* volatile p = nullptr; *p = 1;", "crash"},
      {"for (;;) spend(100);", "timeout"},
      {"ones(y, n - 1);", "not written"},
      {"ones(y, n); y[3] = NAN;", "NaN"},
      {"ones(y, n + 1);", "past its end"}};
  for (const auto& [body, expected] : cases) {
    const Ran ran = box.run(
        sweep_of(fmt::format("{}\nKERNEL reference(float* y, int n) {{ {} }}", fills_ones, body),
                 one_output),
        {"--timeout", "0.3"});
    EXPECT_EQ(ran.code, 2) << body;
    EXPECT_THAT(ran.output, AllOf(HasSubstr("sweep.json: kernel.reference: it fails at n=64"),
                                  HasSubstr(expected)));
    EXPECT_EQ(ran.results, Json({{"old", true}}));
  }
}

TEST_P(Faults, AShapeTooBigIsSkippedAndTheOthersRun) {
  Json sweep = sweep_of(
      std::string(fills_ones) + "KERNEL reference(float* y, int n) { ones(y, n); }", one_output);
  sweep["shapes"]["n"] = {1LL << 40, 8, 1LL << 62};
  const Ran ran = box.run(sweep);
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.shape(0).value("skipped", ""), HasSubstr("4 TiB"));
  EXPECT_TRUE(ran.shape(0)["winner"].is_null());
  EXPECT_THAT(ran.statuses(1), ElementsAre("ok"));
  EXPECT_TRUE(ran.shape(2).contains("skipped"));
}

TEST_P(Faults, AShapeWithNoValidVariantFailsTheRunButIsSaved) {
  Json sweep = sweep_of(
      std::string(fills_ones) + "KERNEL reference(float* y, int n) { ones(y, n); }", one_output);
  mine(sweep)["require"] = {"n % 2 == 0"};
  sweep["shapes"]["n"] = {3, 4};
  const Ran ran = box.run(sweep);
  EXPECT_EQ(ran.code, 1);
  EXPECT_TRUE(ran.shape(0)["winner"].is_null());
  EXPECT_THAT(ran.statuses(1), ElementsAre("ok"));
  EXPECT_THAT(ran.output, HasSubstr("requires n % 2 == 0"));
}

KSWEEP_ON_BOTH_TARGETS(Faults);

TEST(HostFaults, ExitingThrowingAndMissingFunctionsAreContained) {
  const Sandbox box;
  const Json sweep = doubling_sweep(box, 5);
  box.write("kernel.cpp", R"(
    #include <cstdio>
    #include <cstdlib>
    #include <stdexcept>
    void undefined();
    void reference(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = x[i]; }
    template <int MODE> void variant(const float* x, float* y, int n) {
      if (MODE == 0) std::exit(0);
      if (MODE == 1) throw std::runtime_error("thrown on purpose");
      if (MODE == 2) undefined();
      if (MODE == 3) std::puts("chatter from a kernel");
      reference(x, y, n);
    })");
  const Ran ran = box.run(sweep);
  EXPECT_THAT(ran.statuses(), ElementsAre("crash", "crash", "compile_error", "ok", "ok"));
  EXPECT_THAT(ran.detail(1), HasSubstr("thrown on purpose"));
  EXPECT_THAT(ran.detail(2), HasSubstr("undefined"));
  EXPECT_THAT(ran.output, Not(HasSubstr("chatter")));
}

}  // namespace
}  // namespace ksweep::test
