// What needs no GPU: `check`, `counters`, `init`, `doctor`, the schemas and the tutorial.

#include "compile/cuda/toolkit.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

class Checking : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_toolkit()) GTEST_SKIP() << "no CUDA toolkit";
    box.write("kernel.cu", R"(
      template <int HELD, int SHARED> __global__ void __launch_bounds__(1024) hold(float* x) {
        __shared__ float staged[SHARED];
        float held[HELD];
        for (int i = 0; i < HELD; ++i) held[i] = x[threadIdx.x + 1024 * i];
        staged[threadIdx.x % SHARED] = held[0];
        __syncthreads();
        for (int i = 0; i < HELD; ++i) x[threadIdx.x + 1024 * i] = held[HELD - 1 - i] + staged[i % SHARED];
      })");
  }

  Ran check(Strings flags) {
    box.write("sweep.json", sweep.dump());
    flags.insert(flags.begin(), {"check", "sweep.json", "-o", "out.json"});
    return box.ksweep(flags);
  }

  Sandbox box;
  Json sweep = Json::parse(R"({"format": 1, "shapes": {"n": [1, 2]}, "kernel": {
    "name": "hold", "shape": {"n": 1}, "buffers": {"x": {"type": "f32", "size": "1 << 20", "role": "inout"}},
    "implementations": {"mine": {"source": "kernel.cu", "parameters": {"HELD": [2, 96], "SHARED": [32]},
      "launch": {"entry": "hold<HELD, SHARED>", "grid": "blocks_per_sm", "block": 1024, "args": ["x"]}}}}})");
};

TEST_F(Checking, ASpillFailsTheGateAndNamesItsVariant) {
  const Ran ungated = check({"--arch", "sm_80,sm_120"});
  EXPECT_EQ(ungated.code, 0) << ungated.output;
  EXPECT_EQ(ungated.results["checks"][1]["builds"][0]["static_shared_bytes"], 128);
  EXPECT_GT(ungated.results["checks"][1]["builds"][1]["spill_store_bytes"], 0);
  const Ran gated = check({"--arch", "sm_80", "--max-spill", "0"});
  EXPECT_EQ(gated.code, 1);
  EXPECT_THAT(gated.output,
              AllOf(HasSubstr("spill: mine HELD=96 SHARED=32"), Not(HasSubstr("HELD=2 "))));
  EXPECT_EQ(gated.results["passed"], false);
}

TEST_F(Checking, OnlyTheNamedVariantsAreCompiledWhereverTheyApply) {
  mine(sweep)["require"] = {"HELD == 96 || n == 2"};
  const Strings flags = {"--arch", "sm_80", "--max-spill", "0", "--only", "HELD=2"};
  const Ran ran = check(flags);
  EXPECT_EQ(ran.code, 0) << ran.output;
  EXPECT_EQ(ran.results["checks"][0]["builds"].size(), 1);
  mine(sweep)["require"] = {"HELD == 96"};
  EXPECT_THAT(check(flags).output, HasSubstr("no_variant"));
  EXPECT_EQ(check({"--only", "HELD=3"}).code, 2);
}

TEST_F(Checking, AMissingInstructionExcludesAndAMisspeltOneFails) {
  box.write("kernel.cu", R"(
    template <int HELD, int SHARED> __global__ void hold(float* x) {
      if (HELD == 1) asm volatile("wgmma.fence.sync.aligned;");
      if (HELD == 2) asm volatile("griddepcontrol.wait;");
      if (HELD == 3) asm volatile("griddepcontrol.wait; wgmma.fense.sync.aligned;");
      *x = 0;
    })");
  mine(sweep)["parameters"]["HELD"] = {0, 1, 2};
  const Ran ran = check({"--arch", "sm_80,sm_90a,sm_120a"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  std::vector<int> variants;
  for (const Json& one : ran.results["checks"]) variants.push_back(one["shapes"][0]["variants"]);
  EXPECT_THAT(variants, ElementsAre(1, 3, 2));
  EXPECT_THAT(ran.results["checks"][2]["shapes"][0].dump(),
              HasSubstr("the card lacks an instruction: Instruction 'wgmma.fence'"));

  mine(sweep)["parameters"]["HELD"] = {0, 3};
  EXPECT_THAT(check({"--arch", "sm_80"}).output, HasSubstr("compile_error: mine HELD=3"));
  mine(sweep)["parameters"]["HELD"] = {1};
  EXPECT_EQ(check({"--arch", "sm_80"}).code, 1);
}

TEST_F(Checking, SharedMemoryIsHeldToEachArchitecture) {
  mine(sweep)["parameters"]["HELD"] = {2};
  mine(sweep)["launch"]["shared_memory"] = "n * 60000";
  const Ran ran = check({"--arch", "sm_90a,sm_86"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_TRUE(ran.results["checks"][0]["problems"].empty());
  EXPECT_THAT(ran.results["checks"][1]["problems"][0]["detail"].get<std::string>(),
              HasSubstr("the most is 101376"));

  mine(sweep)["launch"].erase("shared_memory");
  mine(sweep)["parameters"]["SHARED"] = {32, 16384};
  EXPECT_THAT(
      check({"--arch", "sm_80"}).output,
      AllOf(HasSubstr("compile_error: mine HELD=2 SHARED=16384"), HasSubstr("too much shared")));
}

TEST_F(Checking, EachLimitGetsTheFixThatAppliesToIt) {
  mine(sweep)["parameters"]["HELD"] = {2};
  const Json usual = mine(sweep)["launch"];
  const auto fix_of = [&](const Json& change, const char* architecture = "sm_90") {
    mine(sweep)["launch"] = usual;
    mine(sweep)["launch"].update(change);
    const std::string output = check({"--arch", architecture}).output;
    return output.substr(std::min(output.find("\nlimit:"), output.size()));
  };
  const auto says_only = [](const char* words) {
    return AllOf(HasSubstr(words), Not(HasSubstr("device.")));
  };
  EXPECT_THAT(fix_of({{"block", 2048}}), says_only("fix: no GPU takes so large a block"));
  EXPECT_THAT(fix_of({{"block", {64, 32}}}), says_only("fix: no GPU takes so large a block"));
  EXPECT_THAT(fix_of({{"grid", {1, 70000}}}), says_only("fix: no GPU takes so large a grid"));
  EXPECT_THAT(fix_of({{"grid", 32}, {"cluster", 32}}), says_only("so large a cluster"));
  EXPECT_THAT(fix_of({{"grid", 2}, {"cluster", 2}}, "sm_80"), HasSubstr("and device.arch"));
  EXPECT_THAT(fix_of({{"shared_memory", 300000}}),
              AllOf(HasSubstr("and device.max_smem"), Not(HasSubstr("device.arch"))));
}

TEST_F(Checking, AShapeWithoutAVariantNamesTheRequirement) {
  mine(sweep)["require"] = {"HELD < 50", "n == 1"};
  const Ran ran = check({"--arch", "sm_80", "--sample", "1"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.output,
              AllOf(HasSubstr("no_variant: n=2"), HasSubstr("require[1]: `n == 1` excludes 1")));
  EXPECT_EQ(ran.results["checks"][0]["shapes"][0]["excluded"], (Json{{"requires HELD < 50", 1}}));
  EXPECT_EQ(check({"--arch", "sm_91"}).code, 2);
  mine(sweep)["launch"]["block"] = "1024 / (n - 1)";
  EXPECT_EQ(check({}).code, 2);
}

TEST_F(Checking, ALauncherIsBuiltAndLinked) {
  if (box.ksweep({"doctor"}).output.find("launchers cannot be built") != std::string::npos)
    GTEST_SKIP() << "no nvcc";
  box.write("odd $(name)/launcher.cu", R"(
    int in_no_library();
    extern "C" void go(float* x, long long n, cudaStream_t stream) {
      cudaMemsetAsync(x, LINKS ? 0 : in_no_library(), n, stream);
    })");
  mine(sweep) = Json::parse(
      R"j({"source": "odd $(name)/launcher.cu", "launcher": true, "parameters": {"LINKS": [1, 0]},
                                "launch": {"entry": "go", "args": ["x", "i64(n)"]}})j");
  const Ran ran = check({"--arch", "sm_80"});
  ASSERT_EQ(ran.results["checks"][0]["problems"].size(), 1) << ran.output;
  EXPECT_THAT(ran.output,
              AllOf(HasSubstr("compile_error: mine LINKS=0"), HasSubstr("in_no_library")));
}

TEST_F(Checking, MetricsAreListedForAnyArchitecture) {
  EXPECT_THAT(box.ksweep({"counters", "dram__bytes", "--arch", "sm_90"}).output,
              HasSubstr("dram_read_bytes   dram__bytes_read.sum"));
  EXPECT_THAT(box.ksweep({"counters", "dram__bytes", "--arch", "sm_120"}).output,
              HasSubstr("dram__bytes_op_read.sum"));
  const Ran misspelt = box.run(doubling_sweep(box), {"--counters", "memroy"});
  EXPECT_EQ(misspelt.code, 2);
  EXPECT_THAT(misspelt.output, HasSubstr("did you mean \"memory\""));
}

TEST(Init, WritesAnExampleThatRunsAndOverwritesNothing) {
  const Sandbox box;
  ASSERT_EQ(box.ksweep({"init"}).code, 0);
  const Ran ran = box.run_file("scale_add.sweep.json", {"--shape", "batch=1"});
  EXPECT_THAT(ran.statuses(), testing::Each("ok"));
  fs::remove(box.path("scale_add.config.json"));
  box.write("scale_add.sweep.json", "mine");
  EXPECT_EQ(box.ksweep({"init"}).code, 2);
  EXPECT_EQ(box.read("scale_add.sweep.json"), "mine");
  EXPECT_FALSE(fs::exists(box.path("scale_add.config.json")));
  box.write("empty.cu", "int helper();");
  EXPECT_THAT(box.ksweep({"init", "empty.cu"}).output,
              HasSubstr("empty.cu: it defines no __global__"));
}

TEST(Doctor, ItsCodeSaysWhetherCudaSweepsCanRun) {
  const Ran ran = Sandbox().ksweep({"doctor"});
  EXPECT_EQ(ran.code, has_gpu() ? 0 : 3) << ran.output;
  EXPECT_THAT(ran.output, HasSubstr(has_gpu() ? "an empty kernel reads" : "PROBLEM"));
}

TEST(Schemas, TakeEveryShippedFileAndKnowEveryKey) {
  const Sandbox box;
  const auto python = [](Strings arguments) {
    arguments.insert(arguments.begin(), "/usr/bin/python3");
    return run_command({arguments}, 120);
  };
  if (!python({"-c", "import jsonschema"}).ending.succeeded())
    GTEST_SKIP() << "no python3-jsonschema";
  const auto complaints = [&](const std::string& kind, const std::vector<Json>& documents) {
    Strings arguments = {"-m", "jsonschema", "--base-uri",
                         "file://" + project_file("schemas/").string()};
    for (const Json& one : documents)
      arguments.insert(arguments.end(),
                       {"-i", box.write(std::to_string(arguments.size()), one.dump())});
    arguments.push_back(project_file("schemas/" + kind + ".schema.json"));
    const CommandResult result = python(arguments);
    return result.ending.succeeded() ? "" : result.output;
  };
  std::map<std::string, std::vector<Json>> shipped;
  for (const char* folder : {"configs", "sweeps", "examples", "bench"}) {
    for (const auto& file : fs::recursive_directory_iterator(project_file(folder))) {
      if (file.path().extension() != ".json") continue;
      const Json json = read_json_file(file.path());
      shipped[json.contains("kernel") ? "sweep" : "kernel"].push_back(json);
    }
  }
  for (const auto& [kind, documents] : shipped) EXPECT_EQ(complaints(kind, documents), "");

  // An unknown key makes the reader list the known ones.
  const std::string schemas = *try_read_file(project_file("schemas/kernel.schema.json")) +
                              *try_read_file(project_file("schemas/sweep.schema.json"));
  for (const char* object : {"", "/kernel", "/kernel/buffers/x", "/kernel/implementations/mine",
                             "/kernel/reference/launch"}) {
    Json sweep = doubling_sweep(box);
    sweep[Json::json_pointer(object)]["no_such_key_at_all"] = 1;
    EXPECT_NE(complaints("sweep", {sweep}), "") << object;
    const std::string message = box.run(sweep).output;
    for (const std::string& key : split(message.substr(message.find("use one of:") + 11), ','))
      EXPECT_THAT(schemas, HasSubstr(fmt::format("\"{}\":", trim(key))));
  }
}

// Without a GPU, it stops before the first command that needs one.
using Tutorial = OnTargets;

std::string follow_page(const char* page, const Sandbox& box, bool is_cuda) {
  std::string script = "set -e\n";
  std::string language;
  for (const std::string& line : split(try_read_file(project_file(page)).value(), '\n')) {
    if (!is_cuda && language == "sh" && line.starts_with("ksweep run")) break;
    if (line.starts_with("```")) {
      language = line.substr(3);
    } else if (language == "sh") {
      script += line + "\n";
    }
  }
  Command command = box.command({});
  command.environment.push_back("PATH=" + fs::path(command.arguments[0]).parent_path().string() +
                                ":" + *environment_variable("PATH"));
  command.arguments = {"bash", "-c", script};
  const CommandResult result = run_command(command, 240);
  EXPECT_TRUE(result.ending.succeeded()) << result.output;
  return result.output;
}

TEST_P(Tutorial, ItsCommandsWork) {
  if (!has_toolkit()) GTEST_SKIP() << "no CUDA toolkit";
  EXPECT_THAT(follow_page("docs/tutorial.md", box, is_cuda()),
              AllOf(HasSubstr("built by NVRTC"), HasSubstr("Passed.")));
  EXPECT_EQ(fs::exists(box.path("table.hpp")), is_cuda());
}

TEST_P(Tutorial, ItsCMakeProjectIsTuned) {
  if (find_nvcc().empty()) GTEST_SKIP() << "no nvcc";
  box.environment.push_back("CUDACXX=" + find_nvcc().string());
  EXPECT_THAT(follow_page("docs/cmake.md", box, is_cuda()),
              AllOf(HasSubstr("with the flags in build/compile_commands.json"),
                    HasSubstr("The draft passes"), HasSubstr("Passed.")));
  EXPECT_EQ(fs::exists(box.path("include/rms_norm_table.hpp")), is_cuda());
}

KSWEEP_ON_BOTH_TARGETS(Tutorial);

}  // namespace
}  // namespace ksweep::test
