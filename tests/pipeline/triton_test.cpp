// Real Triton: compiled for a GPU without one, run in its interpreter, and run on a GPU.

#include "support/python.hpp"

namespace ksweep::test {
namespace {

const Strings small_moe = {"--shape", "M=5",     "--shape", "E=4",     "--shape",
                           "N=48",    "--shape", "K=80",    "--shape", "top_k=2"};

Json matmul_sweep(const Sandbox& box) {
  box.write("matmul.py", try_read_file(project_file("tests/data/triton/matmul.py")).value());
  return Json::parse(R"({"format": 1, "kernel": {"name": "matmul", "shape": {"n": 512},
    "buffers": {"a": {"type": "f16", "dims": ["n", "n"], "role": "in"},
                "b": {"type": "f16", "dims": ["n", "n"], "role": "in"},
                "c": {"type": "f16", "dims": ["n", "n"], "role": "out", "tolerance": {"nmse": 1e-6}}},
    "reference": {"python": "matmul.py:reference"},
    "implementations": {"mine": {"python": "matmul.py:matmul",
      "parameters": {"BLOCK": 128, "DEPTH": [32, 33, 256], "num_stages": 4}}}}})");
}

class TritonWithoutGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_toolkit()) GTEST_SKIP() << "no CUDA toolkit";
    use_python(box, {"triton"});
  }

  void hide_torch() {
    box.write("site/sitecustomize.py", "import sys\nsys.modules['torch'] = None\n");
    box.environment.push_back("PYTHONPATH=" + box.path("site").string());
  }

  Ran check(const Json& sweep, Strings flags = {}) const {
    box.write("sweep.json", sweep.dump());
    flags.insert(flags.begin(), {"check", "sweep.json", "--arch", "sm_90a", "-o", "out.json"});
    return box.ksweep(flags);
  }

  Strings cached(const std::string& extension) const {
    Strings texts;
    for (const auto& file : fs::recursive_directory_iterator(box.path("triton"))) {
      if (file.path().extension() == extension) texts.push_back(try_read_file(file).value());
    }
    return texts;
  }

  // The draft, on the CPU.
  Ran interpret(const std::string& kernel, const Json& shape) {
    Json config = Json::parse(box.read("draft/" + kernel + ".config.json"), nullptr, true, true);
    config.update({{"target", "host"}, {"arrays", "torch"}, {"shape", shape}});
    box.write("draft/on_cpu.json", Json{{"format", 1}, {"kernel", config}}.dump());
    box.environment.emplace_back("TRITON_INTERPRET=1");
    return box.run_file("draft/on_cpu.json", {"--samples", "3"});
  }

  Ran init(const std::string& kernel) {
    box.write("01-my wrappers.py",
              try_read_file(project_file("tests/data/triton/wrappers.py")).value());
    return box.ksweep({"init", "01-my wrappers.py", "--kernel", kernel, "-o", "draft"});
  }

  Sandbox box;
};

TEST_F(TritonWithoutGpu, CheckCompilesEachVariantAsTheRealCallWould) {
  hide_torch();
  const Ran ran = check(matmul_sweep(box));
  EXPECT_EQ(ran.code, 1) << ran.output;
  const std::string found = ran.results.dump();
  EXPECT_THAT(found, AllOf(HasSubstr("CompilationError: arange's range must be a power of 2"),
                           HasSubstr("its shared memory, once compiled")));
  EXPECT_THAT(found,
              testing::ContainsRegex(R"("registers":[1-9][0-9]+,.*"static_shared_bytes":65536)"));
  // Without the alignment of the real arguments, there would be no pipeline. What does not fit is
  // dropped before it reaches PTX.
  EXPECT_THAT(cached(".ptx"), ElementsAre(AllOf(HasSubstr("cp.async"), HasSubstr("sm_90a"))));
  // Only the error is met again.
  const Json again = check(matmul_sweep(box)).results["checks"][0];
  EXPECT_EQ(again["compiled"], 1);
  for (const char* key : {"builds", "shapes"}) EXPECT_EQ(again[key], ran.results["checks"][0][key]);
}

TEST_F(TritonWithoutGpu, AFunctionIsCalledAgainOnlyWhenItsKernelsMayDiffer) {
  hide_torch();
  Json sweep = matmul_sweep(box);
  mine(sweep) = {{"python", "counted.py:counted"}};
  const std::string code =
      "from matmul import matmul\ndef counted(a, b, c):\n"
      "    open('calls', 'a').write('.')\n    matmul(a, b, c, BLOCK=16, DEPTH=16)\n";
  const auto calls = [&] {
    EXPECT_EQ(check(sweep).code, 0);
    return box.read("calls").size();
  };
  box.write("counted.py", code);
  EXPECT_EQ(calls(), 1);
  EXPECT_EQ(calls(), 1);
  fs::remove_all(box.path("triton"));
  EXPECT_EQ(calls(), 2);
  box.write("matmul.py", box.read("matmul.py") + "# edited\n");
  EXPECT_EQ(calls(), 3);
  box.environment.emplace_back("MY_TILE=2");
  EXPECT_EQ(calls(), 4);
}

TEST_F(TritonWithoutGpu, CheckFindsSpills) {
  hide_torch();
  Json sweep = matmul_sweep(box);
  mine(sweep)["parameters"] = {{"BLOCK", 64}, {"DEPTH", 16}, {"num_warps", 4}};
  EXPECT_EQ(check(sweep, {"--max-spill", "0"}).code, 0);
  mine(sweep)["parameters"] = {{"BLOCK", 128}, {"DEPTH", 16}, {"num_warps", 2}};
  const Ran ran = check(sweep, {"--max-spill", "0"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.output, HasSubstr("spills"));
}

TEST_F(TritonWithoutGpu, AFunctionThatReadsItsDataIsLeftToTheWorker) {
  Json sweep = matmul_sweep(box);
  hide_torch();
  for (const char* function : {"matmul.py:matmul_of_data", "matmul.py:follows_a_pointer"}) {
    mine(sweep)["python"] = function;
    const Ran ran = check(sweep);
    EXPECT_EQ(ran.code, 0) << ran.output;
    EXPECT_THAT(ran.output, HasSubstr("it fails on tensors without data"));
  }
}

TEST_F(TritonWithoutGpu, CheckFindsAMisnamedOutput) {
  hide_torch();
  Json sweep = matmul_sweep(box);
  mine(sweep) = {{"python", "matmul.py:misnamed"}};
  const Ran ran = check(sweep);
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.output, AllOf(HasSubstr("launch_error"), HasSubstr("did you mean \"c\"")));
}

TEST_F(TritonWithoutGpu, InitNamesTheKernelsThatThereAre) {
  const Ran ran = init("axpy_kernal");
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.output, HasSubstr("did you mean \"axpy_kernel\""));
}

class TritonWithTorch : public TritonWithoutGpu {
 protected:
  void SetUp() override {
    TritonWithoutGpu::SetUp();
    if (!IsSkipped()) use_python(box, {"torch"});
  }
};

TEST_F(TritonWithTorch, TensorsWithoutDataPassForCudaOnes) {
  Json sweep = matmul_sweep(box);
  mine(sweep) = {{"python", "wrapper.py:wrapper"}, {"parameters", {{"BLOCK", 16}}}};
  box.write("wrapper.py", R"(import torch
from matmul import matmul
def wrapper(a, b, n, BLOCK):
    assert a.is_cuda and a.device.type == "cuda" and a.get_device() == 0
    assert a[0, 1:].data_ptr() % 16 == 2
    made = [torch.empty(n, n, dtype=a.dtype, device=one) for one in (a.device, "cuda", 0)]
    made += [torch.ones(2).cuda(), torch.ones(2).to(a.device), torch.tensor([1], device="cuda:0")]
    assert all(one.device == a.device for one in made) and not torch.ones(2).is_cuda
    with torch.cuda.device(a.device):
        matmul((2 * a).contiguous(), b, made[0], BLOCK=BLOCK, DEPTH=16)
    return made[0]
)");
  EXPECT_THAT(check(sweep).output, AllOf(HasSubstr("Passed"), Not(HasSubstr("warning"))));
  EXPECT_EQ(cached(".ptx").size(), 1);
}

TEST_F(TritonWithTorch, PyTorchIsImportedBeforeTheForkUnlessAFilePreparesForIt) {
  Json sweep = matmul_sweep(box);
  sweep["kernel"]["reference"]["python"] = mine(sweep)["python"] = "probe.py:probe";
  mine(sweep).erase("parameters");
  const std::string rest = "import torch\ndef probe(a): return a\n";
  box.write("early.py", "import sys\nopen('seen', 'w').write(str('torch' in sys.modules))\n");
  for (const auto& [lead, seen] : {std::pair("", "True"), {"SET_UP = 1\n", "False"}}) {
    box.write("probe.py", "import early\n" + (lead + rest));
    EXPECT_EQ(check(sweep).code, 0);
    EXPECT_EQ(box.read("seen"), seen);
  }
}

TEST_F(TritonWithTorch, InitMakesParametersOfAWrappersConstants) {
  EXPECT_THAT(init("axpy").output, HasSubstr("The draft passes `check`"));
  EXPECT_EQ(cached(".ptx").size(), 3 * 2 + 1);
  EXPECT_EQ(interpret("axpy_kernel", {{"n", 1000}}).statuses(), Strings(6, "ok"));
}

TEST_F(TritonWithTorch, InitTakesTheValuesOfAutotune) {
  EXPECT_THAT(init("halve").output, HasSubstr("The draft passes `check`"));
  EXPECT_THAT(
      box.read("draft/halve_kernel.config.json"),
      AllOf(HasSubstr(R"({"BLOCK": [64, 128], "num_warps": [2, 4]})"),
            HasSubstr(R"("y": {"type": "f32", "dims": ["rows", "columns"], "role": "out"})")));
  EXPECT_EQ(interpret("halve_kernel", {{"rows", 2}, {"columns", 100}}).statuses(),
            Strings(4, "ok"));
}

TEST_F(TritonWithTorch, InitUsesAWrapperAndAReferenceAsTheyAre) {
  EXPECT_THAT(init("row_sum").output, HasSubstr("The draft passes `check`"));
  EXPECT_FALSE(fs::exists(box.path("draft/row_sum_kernel_ksweep.py")));
  EXPECT_EQ(interpret("row_sum_kernel", {{"height", 3}, {"width", 5}}).statuses(),
            Strings(3, "ok"));
}

TEST_F(TritonWithTorch, TheMoeExampleCompilesAndIsRight) {
  const fs::path folder = project_file("examples/triton_moe");
  const Ran checked = box.ksweep(
      {"check", folder / "sweep.json", "--arch", "sm_90a", "--sample", "3", "--seed", "0"});
  EXPECT_EQ(checked.code, 0) << checked.output;
  EXPECT_THAT(checked.output, Not(HasSubstr("warning")));
  EXPECT_FALSE(cached(".ptx").empty());

  box.write("draft/moe.py", try_read_file(folder / "moe.py").value());
  Json config = Json::parse(try_read_file(folder / "config.json").value(), nullptr, true, true);
  config["implementations"]["triton"]["parameters"] = Json::parse(R"({"BLOCK_SIZE_M": [16, 32],
    "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 64, "GROUP_SIZE_M": 16, "num_warps": 4, "num_stages": 2})");
  box.write("draft/moe.config.json", config.dump());
  EXPECT_THAT(
      interpret("moe", {{"M", 20}, {"E", 2}, {"N", 24}, {"K", 80}, {"top_k", 2}}).statuses(),
      ElementsAre("ok", "ok"));
  EXPECT_EQ(box.ksweep({"export", "out.json", "--format", "vllm", "-o", "vllm"}).code, 0);
}

class TritonOnGpu : public InPython {
 protected:
  void SetUp() override {
    InPython::SetUp();
    if (!IsSkipped()) use_python(box, {"triton"});
  }
};

TEST_P(TritonOnGpu, TheWorkerFindsWhatWasCompiledAhead) {
  Json sweep = matmul_sweep(box);
  const auto cubins = [&] {
    const fs::recursive_directory_iterator files(box.path("triton"));
    return std::count_if(begin(files), end(files),
                         [](const auto& file) { return file.path().extension() == ".cubin"; });
  };
  const Ran ran = box.run(sweep);
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "compile_error", "excluded"));
  EXPECT_EQ(cubins(), 1);
}

TEST_P(TritonOnGpu, NeitherTheInterpreterNorOurCopyIsTimed) {
  Json sweep = python_sweep(R"(
def variant(x, y, MODE):
    if MODE == 1: return x * 2
    if MODE == 4: return xp.mul(x, 2, out=x.new_empty(3, x.shape[1] + 64)[:, :-64])
    if MODE == 5: return xp.mul(x, 2, out=x.new_empty(3, x.shape[1] + 64)[:, :-64]).contiguous()
    xp.mul(x, 1, out=y) if MODE >= 2 else None
    if MODE == 3: time.sleep(0.003)
    xp.mul(x, 2, out=y)
)",
                            6);
  sweep["shapes"]["n"] = {1 << 22};
  for (const char* mode : {"cold", "layer"}) {
    const Ran ran = box.run(sweep, {"--cache", mode, "--samples", "20"});
    ASSERT_EQ(ran.statuses(), Strings(6, "ok"));
    const auto time = [&](int mode) { return ran.variant("MODE", mode)["time_us"].get<double>(); };
    EXPECT_LT(time(1), 1.3 * time(0)) << mode;
    EXPECT_LT(time(3), 1.3 * time(2)) << mode;
    EXPECT_LT(time(4), time(5) / 1.3) << mode;
  }
}

TEST_P(TritonOnGpu, TheMoeExampleRuns) {
  Strings flags = small_moe;
  flags.insert(flags.end(), {"--budget", "8", "--sanitize", "auto"});
  const Ran ran = box.run_file(project_file("examples/triton_moe/sweep.json"), flags);
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.statuses(), testing::Each(testing::AnyOf("ok", "excluded")));
}

KSWEEP_ON_DEVICES(TritonOnGpu, "cuda");

}  // namespace
}  // namespace ksweep::test
