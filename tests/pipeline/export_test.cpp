// `ksweep export` as a program, and each format by its consumer's rules.

#include "dispatch/export/formats.hpp"
#include "results/read_results.hpp"
#include "results/write_results.hpp"
#include "support/error.hpp"
#include "support/planted.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// The distribution's own, which sees the packages that scripts/test installs.
const std::string system_python = "/usr/bin/python3";

Results sample_results() {
  return planted_results(grid_of({{"M", {1, 16, 128}}, {"E", {8}}, {"N", {1024}}}), 3,
                         [](const Bindings& shape, std::int64_t v) {
                           return v == 2 ? Planted(Status::compile_error)
                                  : (axis(shape, "M") < 100) == (v == 0) ? 10.0
                                                                         : 20.0;
                         });
}

Results moe_results(Results results = sample_results(), const Bindings& more = {}) {
  results.environment.device = "NVIDIA H200 NVL";
  for (ShapeResult& shape : results.shapes) {
    for (VariantResult& one : shape.variants) {
      one.name.parameters = {{"num_warps", 4},
                             {"num_stages", 3},
                             {"BLOCK_SIZE_M", 16 << axis(one.name.parameters, "V")},
                             {"BLOCK_SIZE_N", 64},
                             {"BLOCK_SIZE_K", 128},
                             {"GROUP_SIZE_M", 1}};
      one.name.parameters.insert(one.name.parameters.end(), more.begin(), more.end());
    }
    shape.winner->name = shape.fastest()->name;
  }
  return results;
}

class Exporting : public testing::Test {
 protected:
  Ran export_as(const std::string& format, const Strings& more = {"-o", "out.json"}) const {
    Strings arguments = {"export", "--format", format, "a.json"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return box.ksweep(arguments);
  }

  void store(const Results& results, const char* name = "a.json") const {
    box.write(name, results_text(results));
  }
  CommandResult python(Strings arguments) const {
    arguments.insert(arguments.begin(), system_python);
    return run_command({arguments, box.path()}, 120);
  }

  void SetUp() override { store(sample_results()); }

  Sandbox box;
};

TEST_F(Exporting, TheTableMeetsItsSchema) {
  if (!python({"-c", "import jsonschema"}).ending.succeeded())
    GTEST_SKIP() << "no python3-jsonschema";
  const auto is_valid = [&](const fs::path& table) {
    return python({"-m", "jsonschema", "-i", table, project_file("schemas/table.schema.json")})
        .ending.succeeded();
  };
  std::mt19937 random(31);
  store(random_results(random));
  Json table = export_as("table").results;
  EXPECT_TRUE(is_valid("out.json"));
  EXPECT_TRUE(is_valid(project_file("results/h100/gdn_decode_table.json")));
  store(tiled_results(random, 120, 0.01));
  EXPECT_EQ(export_as("table").results["format"], 2);
  EXPECT_TRUE(is_valid("out.json"));
  EXPECT_EQ(table["format"], 1);
  table["devices"]["Card"]["rules"][0].erase("picks");
  EXPECT_FALSE(is_valid(box.write("bad.json", table.dump())));
}

TEST_F(Exporting, OutputDependsOnNeitherTheOrderOfFilesNorTheirSplit) {
  Results part = sample_results();
  Results rest = part;
  part.shapes.resize(1);
  rest.shapes.erase(rest.shapes.begin());
  store(part, "b.json");
  store(rest, "c.json");
  for (const std::string format : {"table", "cpp", "python", "csv", "t4", "gbench", "wisdom"}) {
    export_as(format, {"-o", "whole.wisdom"});
    EXPECT_EQ(
        box.ksweep({"export", "c.json", "b.json", "--format", format, "-o", "parts.wisdom"}).code,
        0);
    EXPECT_EQ(box.read("parts.wisdom"), box.read("whole.wisdom")) << format;
  }
}

TEST_F(Exporting, DevicesJoinButCacheModesAndSourcesOnlyWhenAsked) {
  Results other = sample_results();
  other.environment.device = "Other";
  store(other, "b.json");
  EXPECT_EQ(export_as("table", {"b.json", "-o", "out.json"}).results["devices"].size(), 2);
  for (std::string* fact : {&other.provenance.source_digest, &other.environment.cache}) {
    *fact = "warm";
    store(other, "b.json");
    const Ran refused = export_as("table", {"b.json"});
    EXPECT_EQ(refused.code, 2);
    EXPECT_THAT(refused.output,
                HasSubstr(fact == &other.environment.cache ? "cache mode" : "sources"));
    EXPECT_THAT(export_as("table", {"b.json", "--allow-mixed"}).output,
                HasSubstr("warning: a.json and b.json differ"));
  }
}

TEST_F(Exporting, AShapeWithNothingValidIsListedAndFailsTheGate) {
  store(planted_results(grid_of({{"n", {1, 2}}}), 1, [](const Bindings& shape, auto) {
    return axis(shape, "n") == 2 ? Planted(Status::launch_error) : 5.0;
  }));
  const Ran ran = export_as("table");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.output, HasSubstr("Gap: no valid variant at n=2"));
  EXPECT_TRUE(ran.results["devices"]["Card"]["shapes"][1]["pick"].is_null());
}

TEST_F(Exporting, WarnsOfAnAxisSeenOnlyAtMultiples) {
  const auto words_for = [&](const std::vector<Value>& sizes, const Strings& require) {
    store(planted_results(
        grid_of({{"n", sizes}}), 1, [](auto&, auto) { return 5.0; }, require));
    return export_as("table").output;
  };
  const auto warns = HasSubstr("warning: n was verified only at multiples of 32");
  EXPECT_THAT(words_for({32, 96, 4096}, {}), warns);
  EXPECT_THAT(words_for({32, 96, 4096}, {"n % 8 == 0"}), warns);
  EXPECT_THAT(words_for({32, 96, 4096}, {"n % 32 == 0"}), Not(HasSubstr("multiples")));
  EXPECT_THAT(words_for({32, 97, 4096}, {}), Not(HasSubstr("multiples")));
}

TEST_F(Exporting, NoMisplacedValueInATableWithCostsIsAnInternalError) {
  std::mt19937 random(33);
  Table table = fit({tiled_results(random, 120, 0.01)}, {.cross_validates = false}).table;
  table.devices[0].shapes.resize(1);
  const Json whole = Json::parse(table_json(table));
  int refused = 0;
  for (int trial = 0; trial < 200; ++trial) {
    Json file = whole;
    replace_any_value(file, random);
    try {
      const Table read = read_table(box.write("mutated.json", file.dump()));
      read.pick_at(read.devices[0], tiled_shape(random));
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

TEST_F(Exporting, ALaunchFormulaThatCannotBeReadIsRefused) {
  const Json whole = export_as("table").results;
  const auto keep = [&](const Json& fault) {
    Json launch = {{"entry", "k"}, {"grid", {"M"}}, {"block", {"32"}}};
    launch.update(fault);
    Json file = whole;
    file["devices"]["Card"]["variants"][0]["launch"] = Json::array({launch});
    box.write("kept.json", file.dump());
    return export_as("table", {"--keep", "kept.json"});
  };
  EXPECT_EQ(keep({{"pdl", "M > 1"}}).code, 0);
  for (const Json& fault : Json::parse(R"([{"grid": ["1", "M +"]}, {"block": [""]},
      {"cluster": ["M +"]}, {"shared_memory": "M +"}, {"pdl": "M +"}, {"cooperative": "M +"}])")) {
    const Ran refused = keep(fault);
    EXPECT_EQ(refused.code, 2) << fault;
    EXPECT_THAT(refused.output, AllOf(HasSubstr("kept.json"), HasSubstr("devices.Card"))) << fault;
  }

  Results results = sample_results();
  results.implementations[0].launches = {{"k", {""}, {"32"}}};
  store(results);
  const Ran refused = export_as("python");
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.output, HasSubstr("implementations"));
}

TEST_F(Exporting, MoeConfigsAreNamedAndKeyedAsEachEngineReadsThem) {
  const Ran refused = export_as("vllm");
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(
      refused.output,
      HasSubstr(
          "missing BLOCK_SIZE_M, BLOCK_SIZE_N, BLOCK_SIZE_K, GROUP_SIZE_M, num_warps, num_stages"));
  store(moe_results());
  const Strings keys = {"-o",    "moe",         "--key", "dtype=int4_w4a16",
                        "--key", "block_n=128", "--key", "block_k=64"};
  ASSERT_EQ(export_as("vllm", keys).code, 0);
  ASSERT_EQ(export_as("sglang", keys).code, 0);
  for (const char* name :
       {"moe/E=8,N=2048,device_name=NVIDIA_H200,dtype=int4_w4a16,block_shape=[128,64].json",
        "moe/E=8,N=1024,device_name=NVIDIA_H200_NVL,dtype=int4_w4a16,block_shape=[128, 64].json"}) {
    const Json body = Json::parse(box.read(name));
    std::vector<std::pair<int, int>> blocks;
    for (const auto& [tokens, entry] : body.items()) {
      blocks.emplace_back(std::stoi(tokens), entry["BLOCK_SIZE_M"]);
      const bool is_vllm = std::string_view(name).ends_with("[128,64].json");
      EXPECT_EQ(entry.size(), is_vllm ? 7 : 6);
      EXPECT_EQ(entry.value("SPLIT_K", 0), is_vllm ? 1 : 0);
    }
    EXPECT_THAT(blocks, ElementsAre(std::pair(1, 16), std::pair(16, 16), std::pair(128, 32)));
  }
  EXPECT_THAT(export_as("vllm", {"--key", "M=E"}).output, HasSubstr("would share one entry"));
}

TEST_F(Exporting, MoeConfigsCarryFurtherKeysAndSayWhatOtherBatchesGet) {
  store(moe_results(sample_results(), {{"USE_TMA", true}, {"SPLIT_K", 2}}));
  const Ran vllm = export_as("vllm", {"-o", "out.json", "--key", "dtype=int8_w8a16"});
  EXPECT_EQ(vllm.results["16"]["SPLIT_K"], 2);
  EXPECT_THAT(vllm.output, AllOf(HasSubstr("M=8 gets that of M=1, M=72 gets that of M=16, M=8192 "
                                           "gets that of M=128"),
                                 Not(HasSubstr("passes"))));
  const Ran sglang = export_as("sglang");
  EXPECT_EQ(sglang.results["16"]["USE_TMA"], true);
  EXPECT_THAT(sglang.output, HasSubstr("SGLang passes SPLIT_K to its kernel"));
  EXPECT_THAT(export_as("vllm", {"--key", "dtype=fp8_w8a16", "--key", "down=1"}).output,
              AllOf(HasSubstr("dtype=fp8_w8a16_down.json"), HasSubstr("only for fp8_w8a8"),
                    HasSubstr("its main file, which these results lack")));

  const auto warnings_for = [&](const std::vector<Value>& batches) {
    Results results = planted_results(grid_of({{"M", batches}, {"E", {8}}, {"N", {64}}}), 1,
                                      [](auto&, auto) { return 1.0; });
    results.environment.target = "command";
    store(moe_results(results));
    return export_as("vllm").output;
  };
  EXPECT_THAT(warnings_for({1, 4, 16, 64, 256, 1024, 4096}), Not(HasSubstr("warning")));
  EXPECT_THAT(warnings_for({2048, 4096}), HasSubstr("M=1 gets that of M=2048;"));
}

TEST_F(Exporting, ADownFileSharesTheBlockSizeThatIsBestForBoth) {
  // 16 is best for the main product and 64 for the other, but 32 for both. 128 crashes at M=256.
  Results results = moe_results(
      planted_results(grid_of({{"M", {16, 256}}, {"E", {8}}, {"N", {64}}, {"down", {0, 1}}}), 4,
                      [](const Bindings& shape, std::int64_t v) -> Planted {
                        if (v == 3) return axis(shape, "M") == 256 ? Planted(Status::crash) : 1.0;
                        if (axis(shape, "M") == 256) return 30.0 - static_cast<double>(v);
                        return v == 1 ? 12.0 : v == 2 * axis(shape, "down") ? 10.0 : 20.0;
                      }));
  store(results);
  for (const std::string engine : {"vllm", "sglang"}) {
    const Ran ran = export_as(engine, {"-o", engine});
    EXPECT_EQ(ran.code, 0);
    EXPECT_THAT(ran.output, AllOf(HasSubstr("up to 20.0% (at M=16)"), Not(HasSubstr("replaces"))));
    std::vector<int> sizes;
    for (const auto& file : fs::directory_iterator(box.path(engine))) {
      for (const Json& entry : Json::parse(box.read(file))) sizes.push_back(entry["BLOCK_SIZE_M"]);
    }
    EXPECT_THAT(sizes, ElementsAre(32, 64, 32, 64));
  }
  results.shapes.pop_back();
  store(results);
  EXPECT_THAT(export_as("sglang", {"-o", "sparse"}).output,
              HasSubstr("at M=137, SGLang replaces its BLOCK_SIZE_M of 32 by the main file's 64"));
}

TEST_F(Exporting, WisdomIsAHeaderThenARecordPerShape) {
  ASSERT_EQ(export_as("wisdom", {"-o", "folder"}).code, 0);
  const Strings lines = split(box.read("folder/planted.wisdom"), '\n');
  EXPECT_EQ(lines.at(0),
            R"({"version":"1.0","objective":"time","key":"planted","tunable_parameters":["V"]})");
  EXPECT_EQ(
      lines.at(3),
      R"({"config":[1],"problem_size":[128,8,1024],"time":0.01,"environment":{"device_name":"Card"}})");
}

TEST_F(Exporting, T4ReplaysWithTheSameTimesAndFailures) {
  ASSERT_EQ(export_as("t4", {"-o", "t4.json"}).code, 0);
  const Ran ran = box.ksweep({"replay", "t4.json", "-o", "out.json"});
  EXPECT_THAT(ran.statuses(), testing::Contains("compile_error").Times(3));
  EXPECT_EQ(ran.variant("M", 128)["time_us"], 20);
}

TEST_F(Exporting, KernelTunersSchemaAcceptsT4) {
  const fs::path schema =
      project_file("build/peers/kernel_tuner/schema/T4/1.0.0/results-schema.json");
  if (!fs::exists(schema)) GTEST_SKIP() << "no Kernel Tuner; scripts/test installs it";
  ASSERT_EQ(export_as("t4").code, 0);
  const CommandResult checked = python({"-m", "jsonschema", "-i", "out.json", schema});
  EXPECT_TRUE(checked.ending.succeeded()) << checked.output;
}

TEST_F(Exporting, GoogleBenchmarksCompareScriptReadsGbench) {
  const std::string script = "/usr/share/benchmark/compare.py";
  if (!fs::exists(script)) GTEST_SKIP() << "no libbenchmark-tools";
  export_as("gbench", {"-o", "before.json"});
  Results slower = sample_results();
  slower.shapes[1].winner->time = {15, 15, 15, 25};
  store(slower);
  export_as("gbench", {"-o", "after.json"});
  const CommandResult compared =
      python({"-B", script, "--no-color", "benchmarks", "before.json", "after.json"});
  EXPECT_THAT(compared.output,
              AllOf(testing::ContainsRegex("planted/M:16/E:8/N:1024/manual_time +.0.5000"),
                    HasSubstr("OVERALL_GEOMEAN")));
}

TEST_F(Exporting, CsvKeepsTextAsText) {
  Results results = sample_results();
  results.kernel = "=1+1";
  results.shapes[0].variants[2].outcome.detail = "a, \"b\"\nc";
  store(results);
  export_as("csv", {"-o", "out.csv"});
  EXPECT_THAT(box.read("out.csv"),
              testing::StartsWith(
                  "kernel,device,M,E,N,implementation,V,status,time_us,low_us,high_us,samples,"
                  "regret,winner,pick,detail\n"
                  "'=1+1,Card,1,8,1024,impl,0,ok,10,10,10,3,0.00000,1,1,\n"
                  "'=1+1,Card,1,8,1024,impl,1,ok,20,20,20,3,1.00000,0,0,\n"
                  "'=1+1,Card,1,8,1024,impl,2,compile_error,,,,,,0,0,\"a, \"\"b\"\"\nc\"\n"));
}

TEST_F(Exporting, BadInputExits2NamesTheCauseAndWritesNothing) {
  const std::string whole = box.read("a.json");
  export_as("table", {"-o", "table.json"});
  EXPECT_EQ(export_as("table", {"-o", "a.json"}).code, 2);
  EXPECT_EQ(export_as("table", {"--max-regret", "2"}).code, 2);
  EXPECT_THAT(export_as("table", {"--keep", "a.json"}).output, HasSubstr("no dispatch table"));
  const auto with = [&](const char* pointer, const Json& value) {
    Json changed = Json::parse(whole);
    changed[Json::json_pointer(pointer)] = value;
    return changed.dump();
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {whole.substr(0, whole.size() / 2), "truncated"},
      {"", "empty"},
      {"batch,time\n", "not valid JSON"},
      {"[1]", "no results file"},
      {box.read("table.json"), "a dispatch table"},
      {R"({"format": 1, "kernel": "k.json", "shapes": [{"n": 1}]})", "is for `ksweep run`"},
      {with("/environment/tick_us", "n/a"), "environment: type must be number"},
      {with("/format", 2), "upgrade ksweep"},
      {with("/shapes/1/variants/0/time_us", 0), "shapes[1]: 0 is no \"time_us\""},
      {with("/shapes/2/shape/M", "x"), "shapes[2]: the axis \"M\""}};
  for (const auto& [text, cause] : cases) {
    box.write("a.json", text);
    const Ran ran = export_as("table");
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.output, AllOf(HasSubstr("a.json: "), HasSubstr(cause)));
    EXPECT_TRUE(ran.results.is_null());
  }
}

TEST_F(Exporting, ResultsNeedOnlyTheirPromisedKeys) {
  box.write("a.json",
            "\xEF\xBB\xBF"
            R"({"format": 1, "kernel": "k", "environment": {"device": "D"}, "shapes": [
    {"shape": {"n": 1}, "winner": null, "baseline": null, "variants": [
      {"implementation": "new", "parameters": {}, "status": "from_the_future", "time_us": 1},
      {"implementation": "old", "parameters": {}, "status": "ok", "time_us": 2}]}]})");
  EXPECT_THAT(export_as("table").output, HasSubstr("every shape: old"));
}

TEST_F(Exporting, ResultsReadBackWholeAndNoMisplacedValueIsAnInternalError) {
  const std::string whole = box.read("a.json");
  EXPECT_EQ(results_text(read_results(box.path("a.json"))), whole);
  std::mt19937 random(32);
  int refused = 0;
  for (int trial = 0; trial < 600; ++trial) {
    Json file = Json::parse(whole);
    replace_any_value(file, random);
    try {
      fit({read_results(box.write("mutated.json", file.dump()))});
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_THAT(refused, AllOf(testing::Gt(100), testing::Lt(500)));
}

TEST_F(Exporting, TheCommittedResultsOpenWhole) {
  for (const std::string name :
       {"gdn_decode", "fp4_quantize", "lightning_indexer", "gdn_prefill", "moe_grouped_gemm"}) {
    const fs::path file = project_file("results/h100") / (name + ".json.gz");
    EXPECT_TRUE(results_text(read_results(file)) == gunzipped(file)) << name;
  }
}

// Margins are derived, and this file's come from more digits of its times than it holds.
TEST_F(Exporting, TheCommittedRangesOpenWhole) {
  const auto without_margins = [](const std::string& text) {
    Json results = Json::parse(text);
    for (Json& shape : results["shapes"]) shape.erase("margin");
    return results;
  };
  const fs::path file = project_file("results/h100/gdn_decode_ranges.json.gz");
  EXPECT_TRUE(without_margins(results_text(read_results(file))) ==
              without_margins(gunzipped(file)));
}

TEST_F(Exporting, ACloseMarginIsTheSameWhenResultsAreWrittenAgain) {
  Results results = read_results(project_file("results/h100/gdn_decode.json.gz"));
  double gap = 1e-15;
  for (ShapeResult& shape : results.shapes) {
    for (VariantResult& variant : shape.variants) {
      if (variant.time)
        variant.time->median = (variant.name == shape.winner->name ? 1 : 1 + gap) / 3;
    }
    gap *= 10;
  }
  const std::string text = results_text(results);
  const Json first = Json::parse(text);
  const Json again = Json::parse(results_text(read_results(box.write("close.json", text))));
  for (std::size_t i = 0; i < results.shapes.size(); ++i)
    EXPECT_EQ(again["shapes"][i].at("margin"), first["shapes"][i].at("margin")) << i;
}

// Any change to fitting or to a writer must leave these loadable, and is made knowingly.
TEST_F(Exporting, TheCommittedTablesAreWhatTheCommittedResultsGive) {
  const fs::path folder = project_file("results/h100");
  for (const std::string name :
       {"gdn_decode_table.json", "gdn_decode_table.hpp", "gdn_decode_table.py"}) {
    box.ksweep({"export", folder / "gdn_decode_ranges.json.gz", "-o", name});
    EXPECT_EQ(box.read(name), try_read_file(folder / name));
  }
}

TEST_F(Exporting, EachFamilysTableIsWhatItsResultsGiveAndCompiles) {
  const fs::path folder = project_file("results/h100");
  std::string program;
  for (const std::string family :
       {"fp4_quantize", "lightning_indexer", "gdn_prefill", "moe_grouped_gemm"}) {
    for (const std::string& name : {family + "_table.json", family + ".hpp"})
      box.ksweep({"export", folder / (family + "_ranges.json.gz"), "-o", name});
    EXPECT_TRUE(box.read(family + "_table.json") ==
                try_read_file(folder / (family + "_table.json")))
        << family;
    program += fmt::format("#include \"{0}.hpp\"\nstatic_assert({0}::select({{}}).has_value());\n",
                           family);
  }
  const CommandResult compiled =
      run_command({{"c++", "-std=c++17", "-fsyntax-only", box.write("all.cpp", program)}}, 100);
  EXPECT_TRUE(compiled.ending.succeeded()) << compiled.output;
}

}  // namespace
}  // namespace ksweep::test
