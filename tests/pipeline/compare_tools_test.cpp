// `ksweep compare` on what other benchmarking tools write.

#include "compare/comparison_table.hpp"
#include "compare/stored.hpp"
#include "support/error.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// In each of these, one benchmark takes `time_us` and the others never change.

std::string gbench_file(double time_us) {
  return fmt::format(
      R"({{"context": {{"num_cpus": 2, "caches": [{{"size": 1048576}}]}}, "benchmarks": [
    {{"name": "spin/8", "real_time": 5, "time_unit": "us", "misses": -Infinity}},
    {{"name": "spin/8_cv", "run_name": "spin/8", "aggregate_name": "cv", "real_time": -NaN, "misses": NaN}},
    {{"name": "spin/8/real_time", "real_time": {}, "time_unit": "us", "label": "NaN"}},
    {{"name": "spin/8/iterations:3/real_time", "real_time": 7, "time_unit": "us"}},
    {{"name": "spin/9/real_time", "real_time": 9, "time_unit": "us"}}]}})",
      time_us);
}

Json nvbench_state(int device, const char* elements, const char* measurement, double time_us) {
  const auto summary = [&](const char* tag, double value) {
    return Json{{"tag", fmt::format("nv/{}/{}", measurement, tag)},
                {"data", Json::array({{{"name", "value"}, {"value", fmt::to_string(value)}}})}};
  };
  return {{"device", device},
          {"axis_values", Json::array({{{"name", "Elements"}, {"value", elements}}})},
          {"summaries",
           {summary("sample_size", 500), summary("time/cpu/mean", 1),
            summary("time/gpu/mean", time_us / 1e6), summary("time/gpu/stdev/relative", 0.01)}},
          {"is_skipped", false}};
}

std::string nvbench_file(double time_us) {
  Json file = Json::parse(R"({"meta": {}, "benchmarks": [{"name": "copy", "states": [
    {"device": 0, "axis_values": null, "summaries": null, "is_skipped": true, "skip_reason": "no use"}]}],
    "devices": [{"id": 0, "name": "Card"}, {"id": 1, "name": "Card"}, {"id": 2, "name": "Idle"}]})");
  for (const Json& state :
       {nvbench_state(0, "8", "cold", 5), nvbench_state(1, "8", "cold", time_us),
        nvbench_state(0, "16", "batch", 9)})
    file["benchmarks"][0]["states"].push_back(state);
  return file.dump(2);
}

std::string pytest_file(double time_us) {
  return fmt::format(R"({{"machine_info": {{"cpu": {{"brand_raw": "Chip"}}}}, "benchmarks": [
    {{"fullname": "a.py::test_sum[8-a/b]", "params": {{"n": 8, "kind": "a/b"}},
      "stats": {{"median": {0}e-6, "mean": 1, "stddev": 1, "iqr": 1e-8, "rounds": 900}}}},
    {{"fullname": "a.py::test_sum[f0]", "params": {{"f": "UNSERIALIZABLE[<object at 0x{0}>]"}},
      "stats": {{"median": 5e-6, "stddev": 1e-8, "rounds": 3}}}},
    {{"fullname": "b.py::test_sum", "params": null, "stats": {{"median": 5e-6, "stddev": 0, "rounds": 1}}}}]}})",
                     time_us);
}

Json llama_tests(double time_us) {
  Json tests;
  for (const auto& [ubatch, time] : {std::pair(8, 5.0), std::pair(16, time_us)}) {
    tests.push_back({{"build_commit", std::to_string(time_us)},
                     {"cpu_info", "Chip"},
                     {"gpu_info", "Card"},
                     {"model_type", "llama 7B"},
                     {"n_ubatch", ubatch},
                     {"flash_attn", false},
                     {"n_prompt", 512},
                     {"n_gen", 0},
                     {"avg_ns", 2000 * time},
                     {"avg_ts", 1 / time},
                     {"samples_ns", {999 * time, 1000 * time, 1001 * time}}});
  }
  return tests;
}

std::string llama_file(double time_us) { return llama_tests(time_us).dump(2); }

std::string llama_lines(double time_us) {
  const Json tests = llama_tests(time_us);
  return "\xEF\xBB\xBF" + tests[0].dump() + "\r\n" + tests[1].dump() + "\r\n";
}

class ComparingTools : public testing::Test {
 protected:
  Comparison compare(const std::string& a, const std::string& b) const {
    Comparison comparison =
        compare_stored(box.write("a.json", a), box.write("b.json", b), {}, 0.005, 0.02);
    comparison.set_gate(0.02, false);
    return comparison;
  }

  static Strings rows_of(const Comparison& comparison) {
    Strings rows;
    for (const ComparedShape& shape : comparison.shapes) {
      rows.push_back(fmt::format("{} {}: {:g} {}", shape.kernel, describe(shape.shape),
                                 shape.b.time_us.value_or(0), name_of(shape.verdict)));
    }
    return rows;
  }

  Sandbox box;
};

TEST_F(ComparingTools, GoogleBenchmarkMayHoldNanAndNamesThatDifferInASuffix) {
  const Comparison comparison = compare(gbench_file(10), gbench_file(100));
  EXPECT_THAT(
      rows_of(comparison),
      ElementsAre("spin arg0=8 suffix=none: 5 unsure", "spin arg0=8 suffix=real_time: 100 slower",
                  "spin arg0=8 suffix=iterations:3/real_time: 7 unsure", "spin arg0=9: 9 unsure"));
  EXPECT_THAT(comparison.environment.value().device, HasSubstr("2 CPUs"));
  const std::string fewer = R"({"benchmarks": [{"name": "spin/8/real_time", "real_time": 1e5},
      {"name": "spin/9", "real_time": NaN}]})";
  EXPECT_THAT(rows_of(compare(gbench_file(10), fewer)),
              ElementsAre(HasSubstr("only_a"), HasSubstr("real_time: 100 slower"),
                          HasSubstr("only_a"), "spin arg0=9: 0 broken"));
}

TEST_F(ComparingTools, NvbenchGivesItsGpuTimeForEachStateAndDevice) {
  const Comparison comparison = compare(nvbench_file(10), nvbench_file(100));
  EXPECT_THAT(rows_of(comparison),
              ElementsAre("copy Elements=8 device_id=0: 5 unsure",
                          "copy Elements=8 device_id=1: 100 slower", "copy Elements=16: 9 unsure"));
  EXPECT_EQ(comparison.environment.value().device, "Card");
  Json changed = Json::parse(nvbench_file(10));
  Json& states = changed["benchmarks"][0]["states"];
  states[1].update({{"is_skipped", true}, {"skip_reason", "Unexpected error: no memory"}});
  states[3] = nvbench_state(0, "16", "cold", 9);
  const Comparison failed = compare(nvbench_file(10), changed.dump());
  EXPECT_EQ(failed.shapes[0].verdict, Change::broken);
  EXPECT_THAT(failed.differences, ElementsAre("the measurement differs: batch in A, cold in B"));
}

TEST_F(ComparingTools, PytestBenchmarkGoesByTestAndParameters) {
  const Comparison comparison = compare(pytest_file(10), pytest_file(11));
  EXPECT_THAT(rows_of(comparison),
              ElementsAre("a.py::test_sum n=8 kind=a/b: 11 slower",
                          "a.py::test_sum id=f0: 5 unsure", "b.py::test_sum : 5 unsure"));
  EXPECT_THAT(ComparisonTable(comparison).above, testing::Contains("Chip"));
}

TEST_F(ComparingTools, LlamaBenchsOptionsAreAxesWhereTheyVaryAndElseDifferences) {
  const Comparison comparison = compare(llama_file(10), llama_lines(100));
  EXPECT_THAT(rows_of(comparison),
              ElementsAre("llama 7B n_prompt=512 n_gen=0 n_depth=0 n_ubatch=8: 5 unsure",
                          "llama 7B n_prompt=512 n_gen=0 n_depth=0 n_ubatch=16: 100 slower"));
  EXPECT_THAT(comparison.differences, ElementsAre());
  Json newer = llama_tests(10)[0];
  newer.update({{"flash_attn", 1}, {"added_option", 3}});
  EXPECT_THAT(compare(llama_tests(10)[0].dump(), newer.dump()).differences,
              ElementsAre("the flash_attn differs: 0 in A, 1 in B"));
  Json twice = llama_tests(10);
  twice[1]["n_ubatch"] = 8;
  EXPECT_THAT(rows_of(compare(twice.dump(), twice.dump())),
              ElementsAre(HasSubstr("=0: 5 unsure"), HasSubstr("repeat=2: 10 unsure")));
}

TEST_F(ComparingTools, MoreRepetitionsNeverPassWhatOneFails) {
  std::mt19937 random(3);
  const auto file = [&](double time, int repetitions, double scatter) {
    Json rows;
    for (int i = 0; i < repetitions; ++i) {
      rows.push_back({{"name", "work/1"},
                      {"real_time", time * (1 + scatter * (i - (repetitions - 1) / 2.0))}});
    }
    return Json{{"benchmarks", rows}}.dump();
  };
  int failures = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const double b = 100 + static_cast<double>(random() % 200) / 10;
    const double scatter = static_cast<double>(random() % 100) / 1000;
    if (compare(file(100, 1, 0), file(b, 1, 0)).gate_failures() == 0) continue;
    ++failures;
    for (const int count : {2, 3, 5, 9})
      EXPECT_EQ(compare(file(100, count, scatter), file(b, count, scatter)).gate_failures(), 1);
  }
  EXPECT_GT(failures, 30);
  EXPECT_LT(failures, 60);
}

TEST_F(ComparingTools, AnyOtherFileIsNamedAsAFormatThatIsNotRead) {
  for (const char* text :
       {R"({"results": [{"command": "ls", "mean": 1}]})", R"({"benchmarks": [{"runs": []}]})",
        R"([{"name": "a", "unit": "ms", "value": 1}])", "name,real_time\na,1\n", "3", "{}"}) {
    const Ran ran = box.ksweep({"compare", box.write("other", text), "other"});
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.output, AllOf(HasSubstr("other: "), HasSubstr("llama-bench"),
                                  HasSubstr("a format that ksweep does not read")));
  }
  EXPECT_THAT(box.ksweep({"export", box.write("nv.json", nvbench_file(1))}).output,
              HasSubstr("this is nvbench output"));
}

TEST_F(ComparingTools, ACountThatNoIntegerHoldsIsRefused) {
  const auto file_with = [](const char* rounds) {
    Json file = Json::parse(pytest_file(10));
    file["benchmarks"][0]["stats"]["rounds"] = Json::parse(rounds);
    return file.dump();
  };
  EXPECT_EQ(rows_of(compare(file_with("900"), file_with("9e2"))),
            rows_of(compare(file_with("900"), file_with("900"))));
  for (const char* rounds : {"1e300", "-2.0", "18446744073709551616"}) {
    EXPECT_THAT(
        [&] { compare(file_with("900"), file_with(rounds)); },
        testing::ThrowsMessage<InputError>(AllOf(HasSubstr("b.json"), HasSubstr("out of range"))));
  }
}

TEST_F(ComparingTools, ADamagedFileIsReadOrRefusedAsBadInput) {
  std::mt19937 random(4);
  const std::string gbench = R"({"context": {"num_cpus": 2, "caches": [{"size": 1}]},
      "benchmarks": [{"name": "a/1", "real_time": 1, "repetitions": 2}]})";
  for (const std::string& sound : {gbench, nvbench_file(10), pytest_file(10), llama_file(10)}) {
    int refused = 0;
    for (int trial = 0; trial < 150; ++trial) {
      Json damaged = Json::parse(sound);
      replace_any_value(damaged, random);
      try {
        EXPECT_THAT(comparison_markdown(compare(sound, damaged.dump())), Not(HasSubstr("nan")));
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr("b.json"));
        ++refused;
      }
    }
    EXPECT_GT(refused, 0);
  }
}

}  // namespace
}  // namespace ksweep::test
