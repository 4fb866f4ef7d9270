// Counters, Hopper's features, launchers, tracing and the shipped families, on a GPU.

#include <regex>

#include "compile/cuda/toolkit.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

class GpuFeatures : public OnTargets {
 protected:
  void nvcc(Strings arguments) const {
    arguments.insert(arguments.begin(), {find_nvcc(), "-arch=native"});
    const CommandResult result = run_command({arguments, box.path()}, 200);
    ASSERT_TRUE(result.ending.succeeded()) << result.output;
  }

  Json counting_sweep() const {
    return sweep_of(
        "KERNEL reference(int* y, int n) { for (int i = 0; i < n; ++i) y[i] = i < 32 ? i : 0; }",
        Json::parse(R"({"y": {"type": "i32", "size": "n", "role": "out"}})"));
  }
};

TEST_P(GpuFeatures, CountersFollowTheCacheMode) {
  const fs::path probe = project_file("bench/probes/read.json");
  const Ran cold = box.run_file(
      probe, {"--shape", "mib=16", "--counters", "all,lts__t_sectors", "--counters-top", "6"});
  if (cold.output.find("only administrators") != std::string::npos)
    GTEST_SKIP() << "counters are not permitted";
  ASSERT_EQ(cold.code, 0) << cold.output;
  const Json& winner = cold.shape()["winner"];
  EXPECT_NEAR(winner["counters"]["dram_read_bytes"].get<double>() / (16 << 20), 1, 0.02);
  EXPECT_LT(winner["counters"]["dram_write_bytes"], 0.1 * (1 << 20));
  EXPECT_GE(winner["counters"]["lts__t_sectors.sum"], (16 << 20) / 32);
  EXPECT_EQ(winner["ceiling"], "read");
  int counted = 0;
  for (const Json& variant : cold.shape()["variants"]) {
    if (!variant.contains("counters")) continue;
    ++counted;
    const int warps = (16 << 20) / 512 / variant["parameters"]["ITEMS"].get<int>();
    EXPECT_EQ(variant["counters"]["warp_instructions"].get<int>() % warps, 0);
  }
  EXPECT_EQ(counted, 6);

  const Ran warm =
      box.run_file(probe, {"--shape", "mib=16", "--counters", "memory", "--cache", "warm"});
  EXPECT_LT(warm.shape()["winner"]["counters"]["dram_read_bytes"], 1 << 20);
  EXPECT_EQ(warm.results["environment"]["ceilings"], cold.results["environment"]["ceilings"]);
  const Ran misspelt = box.run_file(probe, {"--counters", "dram__bytes_raed.sum"});
  EXPECT_EQ(misspelt.code, 2);
  EXPECT_THAT(misspelt.output,
              AllOf(HasSubstr("did you mean \"dram__bytes_read\""), Not(HasSubstr("[1/"))));
}

TEST_P(GpuFeatures, LaunchersAndCubinsRaceBesideKernels) {
  Json sweep = counting_sweep();
  box.write(
      "launcher.cu",
      fmt::format("#include \"{}\"\n", project_file("tests/data/cuda/spend.cuh").string()) + R"(
    extern "C" __global__ void count(int* y, int n) { for (int i = 0; i < n; ++i) y[i] = i < 32 ? i : 0; }
    __global__ void start(int* y) { y[threadIdx.x] = threadIdx.x; spend(50); }
    __global__ void idle() { spend(100); }
    extern "C" int go(int* y, int n, int mode, cudaStream_t stream) {
      if (mode == 3) return 77;
      if (mode == 4) *(volatile int*)8 = 1;
      static cudaStream_t side = [] { cudaStream_t made; cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking); return made; }();
      static cudaEvent_t forked = [] { cudaEvent_t made; cudaEventCreate(&made); return made; }();
      cudaMemsetAsync(y, 0, 4 * n, stream);
      if (mode == 2) cudaStreamSynchronize(stream);
      start<<<1, 32, 0, stream>>>(y);
      if (mode == 1) {
        cudaEventRecord(forked, stream);
        cudaStreamWaitEvent(side, forked);
        idle<<<1, 1, 0, side>>>();
      }
      return cudaGetLastError();
    })");
  nvcc({"-cubin", "launcher.cu"});
  mine(sweep) = Json::parse(
      R"j({"source": "launcher.cu", "launcher": true, "parameters": {"WAY": [0, 1, 2, 3, 4]},
                                "launch": {"entry": "go", "args": ["y", "i32(n)", "i32(WAY)"]}})j");
  sweep["kernel"]["implementations"]["prebuilt"] = {{"source", "launcher.cubin"},
                                                    {"launch", launch("count", {"y", "i32(n)"})}};
  const Ran ran = box.run(sweep);
  ASSERT_THAT(ran.statuses(), ElementsAre("ok", "ok", "ok", "launch_error", "crash", "ok"))
      << ran.output;
  EXPECT_THAT(ran.detail(3), HasSubstr("returned 77"));
  EXPECT_GT(ran.variant("WAY", 0)["time_us"], 50);
  EXPECT_GT(ran.variant("WAY", 1)["time_us"], 150);
  EXPECT_EQ(ran.shape()["winner"]["implementation"], "prebuilt");
}

TEST_P(GpuFeatures, AStructCarriesATensorMapToACluster) {
  if (box.ksweep({"doctor"}).output.find("sm_90") == std::string::npos)
    GTEST_SKIP() << "not a Hopper GPU";
  Json sweep = sweep_of(
      fmt::format("#include \"{}\"\n", project_file("kernels/common/pipeline.cuh").string()) + R"(
    KERNEL reference(const float* x, float* y, int n) { for (int i = 0; i < 2 * n; ++i) y[i] = 3 * x[i / n * 2 * n + i % n]; }
    struct Job { int n; TensorMap rows; float factor; float* y; };
    template <int MODE> KERNEL variant(const __grid_constant__ Job job) {
      extern __shared__ __align__(128) float row[];
      Barrier& landed = reinterpret_cast<Barrier&>(row[16000]);
      int rank;
      asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
      asm volatile("wgmma.fence.sync.aligned;");
      if (threadIdx.x > 0) return;
      landed.init(1);
      landed.arrive_expecting(4 * job.n);
      landed.copy_box(shared_offset(row), job.rows, 0, rank);
      landed.wait(0);
      for (int i = 0; i < job.n; ++i) job.y[rank * job.n + i] = job.factor * row[i];
    })",
      Json::parse(R"({"x": {"type": "f32", "size": "4 * n", "role": "in"},
                                        "y": {"type": "f32", "size": "2 * n", "role": "out"}})"),
      2);
  mine(sweep)["launch"].update(Json::parse(
      R"j({"grid": 2, "cluster": 2, "block": 128, "shared_memory": 65536, "args": [{"struct": [
    "i32(n)", {"tensor_map": {"buffer": "x", "size": ["n", 2], "stride": ["2 * n + MODE"], "box": ["n", 1]}}, "f32(3)", "y"]}]})j"));
  for (const char* mode : {"cold", "steady"}) {
    const Ran ran = box.run(sweep, {"--cache", mode});
    ASSERT_THAT(ran.statuses(), ElementsAre("ok", "launch_error")) << ran.output;
    EXPECT_THAT(ran.detail(1), HasSubstr("strides of [516] bytes"));
  }
}

TEST_P(GpuFeatures, ATraceCountsGraphsAndChildrenAndTunesACommand) {
  nvcc({project_file("tests/data/cuda/engine.cu"), "-o", "engine"});
  const auto trace = [&](Strings arguments) {
    arguments.insert(arguments.begin(), {"trace", "-o", "out.json"});
    return box.ksweep(arguments);
  };
  const Ran both = trace(
      {"--skip", "1", "--", "sh", "-c", "./engine spin 30 && ./engine vanish 30 && ./engine read"});
  ASSERT_EQ(both.code, 0) << both.output;
  const Json& spin = both.results["kernels"][0];
  EXPECT_EQ(spin["name"], "spin(int)");
  EXPECT_EQ(spin["count"], 18) << both.output;
  EXPECT_EQ(spin["in_graphs"], 6);
  EXPECT_EQ(spin["grid"], (Json{3, 1, 1}));
  EXPECT_GT(spin["time_us"]["min"], 30);
  EXPECT_THAT(both.output, HasSubstr("ended by _exit"));

  const Ran flushed = trace({"--flush-l2", "--filter", "^read", "--", "./engine", "read"});
  ASSERT_EQ(flushed.results["kernels"].size(), 1) << flushed.output;
  EXPECT_EQ(flushed.results["complete"], true) << flushed.output;
  EXPECT_GT(flushed.results["kernels"][0]["time_us"]["median"],
            1.2 * both.results["kernels"][1]["time_us"]["median"].get<double>());

  for (const auto& [range, count, in_graphs] :
       {std::tuple("main", 10, 4), {"odd", 2, 2}, {"direct", 5, 0}, {"cudaProfilerStart", 3, 1}}) {
    const Ran part = trace({"--range", range, "--", "./engine", "spin", "30"});
    ASSERT_EQ(part.results["kernels"].size(), 1) << part.output;
    EXPECT_EQ(part.results["kernels"][0]["count"], count) << range;
    EXPECT_EQ(part.results["kernels"][0]["in_graphs"], in_graphs) << range;
    EXPECT_EQ(part.results["complete"], true) << part.output;
  }
  EXPECT_THAT(trace({"--range", "direkt", "--", "./engine", "spin", "30"}).output,
              AllOf(HasSubstr("none of its 10 launches"), HasSubstr("did you mean \"direct\"")));

  const Ran holding = trace({"--", box.command({}).arguments[0], "run",
                             project_file("bench/probes/spin.json"), "-o", "inner.json"});
  EXPECT_THAT(holding.output, HasSubstr("CUPTI"));
  EXPECT_NE(holding.code, 0);

  const Ran tuned =
      box.run(Json::parse(R"({"format": 1, "kernel": {"name": "engine", "target": "command",
    "time": {"kernels": "^spin", "runs": 3}, "implementations": {"mine": {"parameters": {"US": [60, 20]},
    "command": ["./engine", "spin", "{US}"], "check": ["true"]}}}})"));
  ASSERT_EQ(tuned.code, 0) << tuned.output;
  EXPECT_EQ(tuned.shape()["winner"]["parameters"]["US"], 20);
}

TEST_P(GpuFeatures, ComputeSanitizerBlamesOnlyTheVariant) {
  if (!run_command({{"compute-sanitizer", "--version"}}, 60).ending.succeeded())
    GTEST_SKIP() << "no compute-sanitizer";
  Json sweep = sweep_of(R"(
      KERNEL reference(int* y, int n) { *y = n; }
      template <int MODE> KERNEL variant(int* y, int n) { y[MODE * (1LL << 34)] = n; })",
                        Json::parse(R"({"y": {"type": "i32", "size": 1, "role": "out"}})"), 2);
  box.write("sweep.json", sweep.dump());
  const auto watched = [&](const char* only) {
    Command command = box.command({"run", "sweep.json", "--once", "--only", only});
    command.arguments.insert(command.arguments.begin(), "compute-sanitizer");
    return run_command(command, 100).output;
  };
  EXPECT_THAT(watched("MODE=0"), HasSubstr("ERROR SUMMARY: 0 errors"));
  EXPECT_THAT(watched("MODE=1"),
              AllOf(HasSubstr("Invalid __global__ write"), HasSubstr("in kernel.cpp:")));
}

TEST_P(GpuFeatures, TwoWorkersShareASweep) {
  const Ran ran =
      box.run_file(project_file("bench/probes/read.json"), {"--devices", "0,0", "--budget", "6"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.output, HasSubstr("on 2 x "));
  EXPECT_EQ(box.run_file(project_file("bench/probes/spin.json"), {"--devices", "all"}).code, 0);
  EXPECT_EQ(box.run_file(project_file("bench/probes/spin.json"), {"--devices", "63"}).code, 3);
}

TEST_P(GpuFeatures, IndexerProductsInHalfPrecisionAreRejected) {
  Json kernel = read_json_file(project_file("configs/lightning_indexer.json"));
  for (Json* program : {&kernel["reference"], &kernel["buffers"]["k"]["fill"]["generator"],
                        &kernel["buffers"]["mask"]["fill"]["generator"]})
    (*program)["source"] = project_file("configs") / (*program)["source"].get<std::string>();
  box.write("narrow.cu",
            fmt::format("#include \"{}\"\n",
                        project_file("kernels/lightning_indexer/problem.cuh").string()) +
                R"(
    template <typename Product> __global__ void score(const Problem p) {
      float sum = p.mask[threadIdx.x];
      for (int h = 0; h < p.heads; ++h) {
        float dot = 0;
        for (int d = 0; d < head_size; ++d)
          dot += float(Product(p.q[h * head_size + d]) * Product(reinterpret_cast<const __half*>(p.key<f16>(threadIdx.x))[d]));
        sum += p.w[h] * fmaxf(dot, 0);
      }
      p.out[threadIdx.x] = sum;
    })");
  Json launch = kernel["implementations"]["vector"]["launch"];
  launch.update({{"entry", "score<PRODUCT>"}, {"grid", 1}, {"block", "keys"}});
  kernel["implementations"] = {{"mine",
                                {{"source", "narrow.cu"},
                                 {"parameters", {{"PRODUCT", {"float", "__half"}}}},
                                 {"launch", launch}}}};
  kernel.erase("baseline");
  const Ran ran = box.run(
      {{"format", 1}, {"kernel", kernel}, {"shapes", {{"keys", 64}, {"data", "overflow"}}}});
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "wrong"));
  EXPECT_THAT(ran.detail(1), HasSubstr("inf for 46080000"));
}

// Renames the buffers and axes that a launch's strings name.
Json renamed(const Json& launch, const std::map<std::string, std::string>& names) {
  std::string text = launch.dump();
  for (const auto& [from, to] : names)
    text = std::regex_replace(text, std::regex("\\b" + from + "\\b"), to);
  return Json::parse(text);
}

// The reference takes the prompt whole. A variant takes its head, and then its tail from `state`.
Json in_two_calls(const Json& launches, const std::string& state) {
  Json both = Json::array();
  const auto copy = [&](const std::string& to, const std::string& to_at, const std::string& from,
                        const std::string& from_at, const std::string& width) {
    const auto floats = [&](const std::string& tokens) {
      return fmt::format("i32(({}) * {})", tokens, width);
    };
    both.push_back({{"entry", "copy_floats"},
                    {"grid", 64},
                    {"block", 256},
                    {"args", {to, floats(to_at), from, floats(from_at), floats("tail")}}});
  };
  const auto call = [&](const std::map<std::string, std::string>& names) {
    for (const Json& launch : launches.is_array() ? launches : Json::array({launches}))
      both.push_back(renamed(launch, names));
  };
  std::map<std::string, std::string> second = {{"tokens", "tail"}, {"s0", state}, {"o", "o_tail"}};
  for (const auto& [name, width] : std::map<std::string, std::string>{{"q", "heads * words"},
                                                                      {"k", "heads * words"},
                                                                      {"v", "value_heads * words"},
                                                                      {"g", "value_heads"},
                                                                      {"beta", "value_heads"}}) {
    second[name] = name + "_tail";
    copy(second[name], "0", name, "first", width);
  }
  call({{"tokens", "first"}, {"s1", "s0_tail"}});
  call(second);
  copy("o", "first", "o_tail", "0", "value_heads * words");
  return both;
}

// A bundled config, for a sweep in another folder.
Json family_config(const std::string& family) {
  const std::string text = read_json_file(project_file("configs/" + family + ".json")).dump();
  return Json::parse(
      std::regex_replace(text, std::regex(R"(\.\./kernels)"), project_file("kernels").string()));
}

TEST_P(GpuFeatures, APromptInTwoCallsEqualsOne) {
  Json kernel = family_config("gdn_prefill");
  kernel["define"]["words"] = "dtype == 'f32' ? size : size / 2";
  kernel["shape"]["first"] = 1;
  kernel["define"]["tail"] = "tokens - first";
  for (const std::string name : {"q", "k", "v", "g", "beta", "s0", "o"}) {
    const Json whole = kernel["buffers"][name];
    kernel["buffers"][name + "_tail"] = {
        {"type", whole["type"]}, {"size", whole["size"]}, {"role", "scratch"}};
  }
  kernel["implementations"]["forgetful"] = kernel["implementations"]["scan"];
  for (const auto& [name, one] : kernel["implementations"].items()) {
    box.write(name + ".cu", "#include " + one["source"].dump() + R"(
      __global__ void copy_floats(float* to, int to_at, const float* from, int from_at, int count) {
        for (int i = blockIdx.x * 256 + threadIdx.x; i < count; i += 256 * gridDim.x)
          to[to_at + i] = from[from_at + i];
      })");
    one["source"] = name + ".cu";
    one["launch"] = in_two_calls(one["launch"], name == "forgetful" ? "s0" : "s0_tail");
    for (Json& values : one["parameters"]) values = Json::array({values[0]});
    if (one["parameters"].contains("CHUNK")) one["parameters"]["CTAS"] = {4};
  }
  kernel.erase("baseline");
  const Json shapes = {{"tokens", 100},
                       {"dtype", {"f32", "bf16"}},
                       {"first", {1, 45, 64}},
                       {"heads", 2},
                       {"value_heads", 4}};
  const Ran ran = box.run({{"format", 1}, {"kernel", kernel}, {"shapes", shapes}});
  const Strings in_f32 = {"ok", "ok", "ok", "ok", "excluded", "wrong"};
  const Strings in_bf16 = {"ok", "excluded", "excluded", "excluded", "ok", "wrong"};
  for (std::size_t shape = 0; shape < 6; ++shape)
    EXPECT_EQ(ran.statuses(shape), ran.shape(shape)["shape"]["dtype"] == "f32" ? in_f32 : in_bf16)
        << ran.output;
}

TEST_P(GpuFeatures, Fp4ScalesMayLieFarApartInABlock) {
  Json kernel = family_config("moe_grouped_gemm");
  box.write("spread.cu", R"(__global__ void spread(unsigned char* exponents) {
    const unsigned i = blockIdx.x * 256 + threadIdx.x;
    if (i % 4 != i / 4 % 3) exponents[i] = max(exponents[i] - int(i * 7 % 23 * (i % 5)), 0);
  })");
  kernel["prepare"].push_back(Json::parse(R"({"source": "spread.cu", "launch": {"entry": "spread",
    "grid": "E * weight_scales / 256", "block": 256, "args": ["sfb"]}})"));
  const Json shapes = {{"weights", "fp4"}, {"E", 2}, {"N", 256}, {"K", 1024}, {"tokens", 40}};
  const Ran ran =
      box.run({{"format", 1}, {"kernel", kernel}, {"shapes", shapes}}, {"--only", "wgmma"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.statuses(), testing::Each(testing::AnyOf("ok", "excluded"))) << ran.output;
}

TEST_P(GpuFeatures, NoVariantOfAnyFamilyIsWrongAtItsEdges) {
  for (const std::string family :
       {"fp4_quantize", "lightning_indexer", "gdn_prefill", "moe_grouped_gemm"}) {
    const Ran ran =
        box.run_file(project_file("sweeps/" + family + "_edges.json"), {"--samples", "3"});
    ASSERT_EQ(ran.code, 0) << ran.output;
    for (std::size_t i = 0; i < ran.results["shapes"].size(); ++i)
      ASSERT_THAT(ran.statuses(i), testing::Each(testing::AnyOf("ok", "excluded"))) << ran.output;
  }
}

INSTANTIATE_TEST_SUITE_P(On, GpuFeatures, testing::Values("cuda"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ksweep::test
