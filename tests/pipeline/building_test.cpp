#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

class Building : public OnTargets {
 protected:
  // An in-place update, whose gain comes from a header and whose step is a macro.
  Json in_place() {
    box.write("include/gain.h", "constexpr float gain = 0.5F;");
    box.write("update.cpp",
              std::string(is_cuda() ? "__global__ " : "") + R"(void update(float* state, int n) {
        #include <gain.h>
        for (int i = 0; i < n; i += STEP)  // UNUSED is named only in this comment.
          for (int j = i; j < i + STEP; ++j) state[j] = gain * state[j] + 1;
      })");
    Json sweep = sweep_of(
        "KERNEL reference(float* s, int n) { for (int i = 0; i < n; ++i) s[i] = s[i] / 2 + 1; }",
        Json::parse(R"({"state": {"type": "f32", "size": "n", "role": "inout"}})"));
    mine(sweep) = {{"source", "update.cpp"},
                   {"include", {"include"}},
                   {"parameters", {{"STEP", {1, 2, 4, 128}}, {"UNUSED", {0, 1}}}},
                   {"require", {"n % STEP == 0"}},
                   {"launch", launch("update", Json::array({"state", "i32(n)"}))}};
    return sweep;
  }

  // Besides the reference, and on a GPU ksweep's own kernels.
  std::string compiled(int count, bool first = false) const {
    return fmt::format("; {} compiled", count + (first ? (is_cuda() ? 2 : 1) : 0));
  }
};

TEST_P(Building, OnlyWhatChangedIsCompiledAgain) {
  Json sweep = in_place();
  const Ran first = box.run(sweep, {"--stats"});
  EXPECT_THAT(first.statuses(),
              ElementsAre("ok", "ok", "ok", "ok", "ok", "ok", "excluded", "excluded"));
  const int ceiling_probes = is_cuda() ? 1 : 0;
  EXPECT_THAT(first.output, HasSubstr(compiled(3 + ceiling_probes, true)));
  EXPECT_EQ(first.results["builds"].size(), 3);
  EXPECT_THAT(box.run(sweep, {"--stats"}).output, HasSubstr(compiled(0)));

  mine(sweep)["flags"] = {"-DANYTHING"};
  EXPECT_THAT(box.run(sweep, {"--stats"}).output, HasSubstr(compiled(3)));

  box.write("include/gain.h", "constexpr float gain = 0.25F;");
  const Ran edited = box.run(sweep);
  EXPECT_EQ(edited.code, 1);
  EXPECT_EQ(edited.statuses()[0], "wrong");
  EXPECT_NE(edited.results["provenance"]["source_digest"],
            first.results["provenance"]["source_digest"]);
}

TEST_P(Building, ADamagedCacheIsRebuilt) {
  const Json sweep = in_place();
  const Strings statuses = box.run(sweep).statuses();
  for (const char* kind : {".module", ".entry"}) {
    for (const auto& file : fs::recursive_directory_iterator(box.path("cache"))) {
      if (file.path().extension() == kind) fs::resize_file(file, file.file_size() - 1);
    }
    const Ran ran = box.run(sweep, {"--stats"});
    EXPECT_EQ(ran.statuses(), statuses);
    EXPECT_THAT(ran.output, HasSubstr(compiled(3, true)));
  }
  EXPECT_THAT(box.run(sweep, {"--stats"}).output, HasSubstr(compiled(0)));
}

TEST_P(Building, AHeaderNamedByAMacroIsNeverStale) {
  Json sweep = in_place();
  const std::string source = box.read("update.cpp");
  box.write("update.cpp", "#define HEADER <gain.h>\n" + source.substr(0, source.find("<gain.h>")) +
                              "HEADER" + source.substr(source.find("<gain.h>") + 8));
  mine(sweep)["parameters"] = {{"STEP", 1}};
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok"));
  EXPECT_THAT(box.run(sweep, {"--stats"}).output, HasSubstr(compiled(0)));
  box.write("include/gain.h", "constexpr float gain = 0.25F;");
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("wrong"));
}

TEST_P(Building, EntriesAndMacrosMayNameAxesAndDefines) {
  Json sweep = sweep_of(R"(
    KERNEL reference(float* y, int n) { *y = 3 * n + 4; }
    #ifdef FROM_MACRO
    template <typename T, int TWICE> KERNEL variant(float* y, int) { *y = TWICE + FROM_MACRO + sizeof(T); }
    #endif)",
                        Json::parse(R"({"y": {"type": "f32", "size": 1, "role": "out"}})"));
  sweep["kernel"]["define"]["twice"] = "2 * n";
  sweep["shapes"]["n"] = {5, 6};
  mine(sweep)["parameters"] = {{"TYPE", {"int", "double"}}};
  mine(sweep)["macros"]["FROM_MACRO"] = "n";
  mine(sweep)["launch"]["entry"] = "variant<TYPE, twice>";
  const Ran ran = box.run(sweep);
  EXPECT_THAT(ran.statuses(0), ElementsAre("ok", "wrong"));
  EXPECT_THAT(ran.statuses(1), ElementsAre("ok", "wrong"));
  EXPECT_EQ(ran.results["builds"][2]["entry"], "variant<int, 12>");
}

TEST_P(Building, AFaultInTheFileIsNotSoughtVariantByVariant) {
  Json sweep = sweep_of("KERNEL reference(float* y, int n) { *y = n; }",
                        Json::parse(R"({"y": {"type": "f32", "size": 1, "role": "out"}})"), 30);
  mine(sweep)["source"] = box.write("broken.cpp", "this is not C++").string();
  const Ran ran = box.run(sweep, {"--stats", "-j", "1"});
  EXPECT_EQ(ran.statuses(), Strings(30, "compile_error"));
  // A GPU also needs ksweep's own kernels, and the probes of its ceilings.
  EXPECT_THAT(ran.output,
              AllOf(HasSubstr("compile_error: 30 variants"),
                    HasSubstr(is_cuda() ? "in 5 compiler runs" : "in 3 compiler runs")));
}

KSWEEP_ON_BOTH_TARGETS(Building);

}  // namespace
}  // namespace ksweep::test
