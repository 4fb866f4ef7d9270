#include <random>

#include "results/import/recording.hpp"
#include "support/error.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

const std::string cache_entries = R"({"device_name": "Card", "kernel_name": "k", "problem_size": 64,
  "tune_params_keys": ["x", "mode"], "cache": {
    "1,a": {"x": 1, "mode": "a", "time": 0.25, "times": [0.24, 0.26], "GB/s": Infinity},
    "1,b": {"x": 1, "mode": "b", "time": "CompilationFailedConfig"},
    "2,a": {"x": 2, "mode": "a", "__error__": "RuntimeFailedConfig"},
    "2,b": {"time": 0.125},
    "4,a": {"x": 4, "mode": "a", "time": "InvalidConfig"})";

const std::string t4_results = R"({"metadata": {"timeunit": "seconds"}, "results": [
    {"configuration": {"x": 1}, "invalidity": "correct", "correctness": 1, "times": {"runtimes": [1, 3]}},
    {"configuration": {"x": 2}, "invalidity": "correct", "correctness": 0, "times": {"runtimes": [0.1]}},
    {"configuration": {"x": 3}, "invalidity": "timeout", "correctness": 1, "times": {}},
    {"configuration": {"x": 4}, "invalidity": "correct", "correctness": 1, "times": {},
     "measurements": [{"name": "time", "value": 5, "unit": "ms"}]}]})";

class Replaying : public testing::Test {
 protected:
  Ran replay(const fs::path& file, const Strings& flags = {}) {
    Strings arguments = {"replay", file, "-o", "out.json"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return box.ksweep(arguments);
  }

  Sandbox box;
};

TEST_F(Replaying, ReadsCachesWholeInterruptedMarkedOrGzipped) {
  box.write("whole.json", cache_entries + "}\n}");
  box.write("interrupted.json", cache_entries + ",\r\n");
  box.write("marked.json", "\xEF\xBB\xBF" + cache_entries + "}}");
  ASSERT_TRUE(run_command({{"gzip", "-k", "whole.json"}, box.path()}, 60).ending.succeeded());
  for (const char* file : {"whole.json", "interrupted.json", "marked.json", "whole.json.gz"}) {
    const Ran ran = replay(file);
    ASSERT_EQ(ran.code, 0) << ran.output;
    EXPECT_THAT(ran.statuses(), ElementsAre("ok", "compile_error", "launch_error", "ok"));
    EXPECT_EQ(ran.shape()["winner"]["parameters"], Json({{"x", 2}, {"mode", "b"}}));
    EXPECT_EQ(ran.winning_us(), 125);
    EXPECT_EQ(ran.results["environment"]["device"], "Card");
  }
}

TEST_F(Replaying, ReadsACacheCutAnywhereBetweenEntries) {
  std::string text = R"({"tune_params_keys": ["x"], "tune_params": {"x": [1, 2, 3]}, "cache": {)";
  for (std::size_t entries = 1; entries <= 3; ++entries) {
    text += fmt::format(R"("{0}": {{"x": {0}, "note": "}},", "time": 0.5, "GB/s": NaN}})", entries);
    const std::string gap = entries < 3 ? " ,\r\n\t" : "\n}\n}\n";
    for (std::size_t kept = 0; kept <= gap.size(); ++kept) {
      const std::string cut = text + gap.substr(0, kept);
      EXPECT_EQ(read_recording(box.write("cut.json", cut)).variants.size(), entries) << cut;
    }
    // Inside an entry, a number may have lost digits.
    EXPECT_THROW(read_recording(box.write("cut.json", text.substr(0, text.rfind(',')))),
                 InputError);
    text += gap;
  }
}

TEST_F(Replaying, ReadsT4InItsUnitsAndNeverPicksAnIncorrectResult) {
  const Ran ran = replay(box.write("t4.json", t4_results));
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "wrong", "timeout", "ok"));
  EXPECT_EQ(ran.variant("x", 1)["time_us"], 2e6);
  EXPECT_EQ(ran.winning_us(), 5000);
}

TEST_F(Replaying, FailuresCostBudget) {
  const Ran ran = replay(box.write("cache.json", cache_entries + "}}"), {"--budget", "3"});
  EXPECT_EQ(ran.statuses().size(), 3);
  EXPECT_EQ(ran.shape()["untried"], 1);
  EXPECT_EQ(ran.results["search"]["strategy"], "model");
}

TEST_F(Replaying, OtherFilesExit2AndSayWhatToGive) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "not valid JSON"},
      {"\x1F\x8B\x08", "gzip data is cut short"},
      {R"({"ConfigurationSpace": {}})", "a T1 file holds no times"},
      {std::string(100'000, '['), "nesting is past the limit"},
      {R"({"tune_params_keys": ["x"], "cache": {"1": {"x": 1, "time": -1}}})",
       "cache.1: -1 is not a time"},
      {R"({"results": [{"configuration": {"x": 1}}]})", "results[0]: set \"invalidity\""}};
  for (const auto& [text, expected] : cases) {
    const Ran ran = replay(box.write("bad.json", text));
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.output, AllOf(HasSubstr("bad.json"), HasSubstr(expected)));
  }
  box.write("out.json", t4_results);
  EXPECT_EQ(replay("out.json").code, 2);
  EXPECT_EQ(box.read("out.json"), t4_results);
}

// Any value in the place of any other is either read or refused as bad input.
TEST_F(Replaying, NoMisplacedValueIsAnInternalError) {
  std::string cache = cache_entries + "}}";
  cache.replace(cache.find("Infinity"), 8, "1");
  std::mt19937 random(3);
  int refused = 0;
  for (int trial = 0; trial < 600; ++trial) {
    Json file = Json::parse(trial % 2 == 0 ? cache : t4_results);
    replace_any_value(file, random);
    try {
      read_recording(box.write("mutated.json", file.dump()));
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_THAT(refused, AllOf(testing::Gt(100), testing::Lt(500)));
}

TEST_F(Replaying, FindsTheOptimaOfTheBenchmarkHubsSpaces) {
  const fs::path folder =
      project_file(environment_variable("KSWEEP_REPLAY_DIR").value_or("../shared/replay"));
  if (!fs::exists(folder)) GTEST_SKIP() << "no recorded spaces; set KSWEEP_REPLAY_DIR";
  const std::vector<std::tuple<std::string, std::size_t, double>> spaces = {
      {"convolution_A100", 4362, 553.6},
      {"convolution_A100_T4", 4362, 553.6},
      {"convolution_A4000", 4362, 1021.2},
      {"dedispersion_A4000", 11130, 147698}};
  for (const auto& [name, variants, best_us] : spaces) {
    const Ran ran = replay(folder / (name + ".json.gz"));
    EXPECT_EQ(ran.statuses().size(), variants);
    EXPECT_NEAR(ran.winning_us(), best_us, 1e-4 * best_us);
  }
}

}  // namespace
}  // namespace ksweep::test
