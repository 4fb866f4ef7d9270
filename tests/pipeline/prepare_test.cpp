// `prepare`, `layout`, `conditions` and masks.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// n real rows of two values, padded to a multiple of ALIGN.
class Preparing : public OnTargets {
 protected:
  Json padded_sweep() const {
    Json sweep = sweep_of(R"(
      KERNEL count(long long* rows, int n, int align) { *rows = (n + align - 1) / align * align; }
      KERNEL mark(unsigned char* is_real, int n) { for (int i = 0; i < n; ++i) is_real[i] = 1; }
      KERNEL reference(const float* x, const unsigned char*, float* y, int n) { for (int i = 0; i < 2 * n; ++i) y[i] = 2 * x[i]; }
      template <int MODE> KERNEL variant(const float* x, const unsigned char* is_real, float* y, int rows) {
        for (int i = 0; i < 2 * rows; ++i) y[i] = is_real[i / 2] ? 2 * x[i] + (MODE == 1 && i == 5) : NAN;
        spend(20 * rows);
      })",
                          Json::parse(R"({"x": {"type": "f32", "size": "2 * rows", "role": "in"},
                                          "is_real": {"type": "u8", "size": "rows", "role": "in", "fill": "zeros"},
                                          "y": {"type": "f32", "size": "2 * rows", "role": "out", "mask": "is_real"}})"),
                          2);
    Json& kernel = sweep["kernel"];
    kernel["shape"]["n"] = 3;
    kernel["layout"] = {"ALIGN"};
    kernel["prepare"] = {
        {{"source", "kernel.cpp"},
         {"yields", {"rows"}},
         {"launch", launch("count", {"rows", "i32(n)", "i32(ALIGN)"})}},
        {{"source", "kernel.cpp"}, {"launch", launch("mark", {"is_real", "i32(n)"})}}};
    kernel["work"] = {{"bytes", "16 * rows"}};
    mine(sweep)["parameters"]["ALIGN"] = {16, 4};
    mine(sweep)["launch"]["args"][3] = "i32(rows)";
    return sweep;
  }
};

TEST_P(Preparing, EachLayoutGetsItsOwnRowsAndOnlyRealOnesAreChecked) {
  const Ran ran = box.run(padded_sweep());
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "ok", "wrong", "wrong"));
  EXPECT_THAT(ran.detail(2), HasSubstr("1 of 32 elements, such as [5]"));
  EXPECT_THAT(ran.detail(3), HasSubstr("1 of 8 elements"));
  EXPECT_EQ(ran.shape()["winner"]["parameters"]["ALIGN"], 4);
  EXPECT_EQ(ran.shape()["work"]["bytes"], 256);
  EXPECT_THAT(ran.output, Not(HasSubstr("proves little")));
  ASSERT_EQ(box.ksweep({"export", "out.json", "-o", "table.json"}).code, 0);
  EXPECT_EQ(Json::parse(box.read("table.json"))["layout"], Json{"ALIGN"});
  EXPECT_EQ(box.ksweep({"check", "sweep.json", "--arch", "sm_80"}).code, 0);
}

TEST_P(Preparing, LayoutsOutliveACrash) {
  const Json sweep = padded_sweep();
  box.write("kernel.cpp", box.read("kernel.cpp") + R"(
    template <> KERNEL variant<1>(const float*, const unsigned char*, float*, int) { *(volatile int*)8 = 1; })");
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok", "ok", "crash", "crash"));
}

TEST_P(Preparing, MisuseIsRefusedWithItsKey) {
  for (const auto& [pointer, value, message] : std::vector<std::array<std::string, 3>>{
           {"/implementations/mine/require", R"(["rows > 4"])", "a dispatch table cannot know"},
           {"/implementations/mine/macros", R"(["rows"])", "known only after compiling"},
           {"/prepare/0/launch/args/0", R"("x")", "not yielded before kernel.prepare[0]"},
           {"/prepare/0/yields/0", R"("n")", "already names an axis"},
           {"/layout", R"(["ALIGN", "WIDTH"])", "has no such parameter"},
           {"/conditions", R"(["m"])", "unknown axis"},
           {"/buffers/y/mask", R"("x")", "must be of type u8"},
           {"/prepare/1/launch/args/1", R"j("i32(100)")j", "prepare[1]: it fails"}}) {
    Json sweep = padded_sweep();
    sweep["kernel"][Json::json_pointer(pointer)] = Json::parse(value);
    const Ran ran = box.run(sweep);
    EXPECT_EQ(ran.code, 2) << pointer;
    EXPECT_THAT(ran.output, HasSubstr(message));
  }
}

TEST_P(Preparing, ATableStillServesOnceItsConfigHasGainedAnAxis) {
  Json sweep = padded_sweep();
  box.run(sweep);
  ASSERT_EQ(box.ksweep({"export", "out.json", "-o", "table.json"}).code, 0);
  fs::rename(box.path("out.json"), box.path("earlier.json"));
  sweep["kernel"]["shape"]["type"] = "f32";
  sweep["shapes"]["type"] = {"f32", "bf16"};
  const Ran ran = box.run(sweep, {"--baseline", "table.json"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_EQ(ran.shape(1)["baseline"]["parameters"]["ALIGN"], 4);
  const Ran kept = box.ksweep({"export", "out.json", "--keep", "table.json", "-o", "later.json"});
  ASSERT_EQ(kept.code, 0) << kept.output;
  EXPECT_THAT(box.read("later.json"), HasSubstr("bf16"));

  const Ran both =
      box.ksweep({"export", "earlier.json", "out.json", "--allow-mixed", "-o", "both.json"});
  EXPECT_EQ(both.code, 0) << both.output;
  EXPECT_THAT(both.output, HasSubstr("1 shape measured again"));
  ASSERT_EQ(box.ksweep({"report", "out.json", "table.json", "-o", "site"}).code, 0);
  EXPECT_THAT(box.read("site/index.html"), HasSubstr("2 shapes, 1 unseen"));
}

TEST_P(Preparing, AStepThatTakesAGeneratedBufferDrawsAWarning) {
  Json sweep = padded_sweep();
  const std::string warning = R"(prepare[1]: it takes "is_real", whose generator runs only later)";
  EXPECT_THAT(box.run(sweep).output, Not(HasSubstr(warning)));
  sweep["kernel"]["buffers"]["is_real"]["fill"] = {{"generator", sweep["kernel"]["prepare"][1]}};
  EXPECT_THAT(box.run(sweep).output, HasSubstr(warning));
}

TEST(Generators, OneThatTakesALaterOnesBufferDrawsAWarning) {
  const Sandbox box;
  box.write("k.cpp", "void copy(const float* from, float* to) { *to = *from; }");
  const auto copy = [](const char* from, const char* to) {
    return Json{{"source", "k.cpp"}, {"launch", {{"entry", "copy"}, {"args", {from, to}}}}};
  };
  Json sweep = Json::parse(R"({"format": 1, "shapes": {"n": [1]}, "kernel": {
    "name": "k", "target": "host", "shape": {"n": 1}, "buffers": {
      "a": {"type": "f32", "size": 1, "role": "in"}, "b": {"type": "f32", "size": 1, "role": "in"},
      "c": {"type": "f32", "size": 1, "role": "in"}, "y": {"type": "f32", "size": 1, "role": "out"}}}})");
  sweep["kernel"]["implementations"]["mine"] = copy("c", "y");
  Json& buffers = sweep["kernel"]["buffers"];
  const auto check = [&](const char* read_by_b, const char* read_by_c) {
    buffers["b"]["fill"]["generator"] = copy(read_by_b, "b");
    buffers["c"]["fill"]["generator"] = copy(read_by_c, "c");
    box.write("sweep.json", sweep.dump());
    const Ran ran = box.ksweep({"check", "sweep.json"});
    EXPECT_EQ(ran.code, 0) << ran.output;
    return ran.output;
  };
  EXPECT_THAT(check("a", "b"), Not(HasSubstr("runs only later")));
  EXPECT_THAT(check("c", "a"),
              HasSubstr(R"(b.fill.generator: it takes "c", whose generator runs only later)"));
}

KSWEEP_ON_STEADY_CLOCKS(Preparing);

// Each variant's times under the conditions "calm" and "skewed"; 0 for a wrong one.
Json table_for(const std::vector<std::array<double, 2>>& times, const Strings& flags = {},
               const Json& weights = {}) {
  Json results = Json::parse(
      R"({"format": 1, "kernel": "k", "environment": {"device": "d"}, "conditions": ["load"]})");
  if (!weights.is_null()) results.erase("conditions");
  for (const std::size_t condition : {0, 1}) {
    Json shape = {{"shape", {{"n", 1}, {"load", condition == 0 ? "calm" : "skewed"}}}};
    if (!weights.is_null()) shape["weight"] = weights[condition];
    for (std::size_t i = 0; i < times.size(); ++i) {
      shape["variants"].push_back({{"implementation", std::to_string(i)},
                                   {"status", times[i][condition] > 0 ? "ok" : "wrong"},
                                   {"time_us", times[i][condition]}});
    }
    results["shapes"].push_back(shape);
  }
  const Sandbox box;
  Strings arguments = {"export", box.write("results.json", results.dump()), "-o", "out.json"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return box.ksweep(arguments).results.at("devices").at("d");
}

TEST(Conditions, APickPassesUnderAllAndItsRegretIsTheWorst) {
  const Json table = table_for({{10, 300}, {20, 100}, {11, 120}, {10, 0}});
  ASSERT_EQ(table["rules"].size(), 1);
  EXPECT_TRUE(table["rules"][0]["when"].empty());
  EXPECT_EQ(table["variants"][0]["implementation"], "2");
  ASSERT_EQ(table["shapes"].size(), 1);
  EXPECT_EQ(table["shapes"][0]["regret"], 0.2);
}

TEST(Conditions, UnderStrictOnlyWhatMayBePickedSetsTheBar) {
  const Sandbox box;
  const Ran ran = box.ksweep(
      {"export", project_file("results/h100/gdn_prefill.json.gz"), "--strict", "-o", "out.json"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.output, AllOf(HasSubstr(": tensor_split"), Not(HasSubstr("Never wins"))));
  for (const Json& shape : ran.results["devices"].front()["shapes"])
    EXPECT_LT(shape["regret"], 0.05) << shape;
}

TEST(Weights, DecideWhichVariantASmallTableKeeps) {
  const std::vector<std::array<double, 2>> times = {{10, 20}, {15, 10}};
  EXPECT_EQ(table_for(times, {"--max-variants", "1"}, {1, 1})["variants"][0]["implementation"],
            "1");
  EXPECT_EQ(table_for(times, {"--max-variants", "1"}, {9, 1})["variants"][0]["implementation"],
            "0");
}

}  // namespace
}  // namespace ksweep::test
