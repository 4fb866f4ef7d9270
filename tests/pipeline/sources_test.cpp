// How sources are built: what the cache follows, how parameters reach the code, and nvcc.

#include "compile/cuda/toolkit.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

class Sources : public testing::Test {
 protected:
  void shell(const std::string& line) const {
    const CommandResult result = run_command({{"sh", "-ec", line}, box.path()}, 60);
    ASSERT_TRUE(result.ending.succeeded()) << result.output;
  }

  // Of the one architecture, with the command's exit code and output.
  Json check(const Strings& flags = {}) {
    box.write("sweep.json", sweep.dump());
    Strings arguments = {"check", "sweep.json", "-o", "out.json", "-j", "1"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    if (!contains(flags, "--arch")) arguments.insert(arguments.end(), {"--arch", "sm_90a"});
    const Ran ran = box.ksweep(arguments);
    code = ran.code;
    output = ran.output;
    return ran.results.is_null() ? Json::object() : ran.results["checks"][0];
  }

  // The second check must come from the cache, and the one after the change must not.
  void expect_followed(const std::string& change) {
    EXPECT_EQ(check()["compiled"], 1) << output;
    EXPECT_EQ(code, 0) << output;
    EXPECT_EQ(check()["compiled"], 0) << output;
    shell(change);
    EXPECT_EQ(check()["compiled"], 1) << change;
  }

  void use_gpu() {
    sweep["kernel"]["target"] = "cuda";
    mine(sweep)["source"] = "k.cu";
    mine(sweep)["launch"].update({{"grid", 1}, {"block", 1}});
  }

  void use_launcher() {
    sweep["kernel"]["target"] = "cuda";
    mine(sweep).update({{"source", "k.cu"}, {"launcher", true}});
  }

  Sandbox box;
  int code = 0;
  std::string output;
  Json sweep = Json::parse(R"({"format": 1, "shapes": {"n": [1]}, "kernel": {
    "name": "k", "target": "host", "shape": {"n": 1}, "buffers": {"y": {"type": "f32", "size": 1, "role": "out"}},
    "implementations": {"mine": {"source": "k.cpp", "launch": {"entry": "k", "args": ["y"]}}}}})");
};

class CudaSources : public Sources {
 protected:
  void SetUp() override {
    if (find_nvcc().empty()) GTEST_SKIP() << "no nvcc";
  }
};

TEST_F(Sources, EveryRouteToAHeaderIsFollowed) {
  box.write("k.cpp", "#include <c.h>\nvoid k(float* y) { *y = C; }");
  box.write("flags.rsp", "-iprefix ./ -iwithprefix 'a b'");
  const std::string folder = box.path("a b");
  const std::vector<std::pair<Json, Strings>> routes = {
      {{"-iprefix", "./", "-iwithprefixbefore", "a b"}, {}},
      {{"@flags.rsp"}, {}},
      {{"--include-directory-after=a b"}, {}},
      {Json::array(), {"CPATH=" + folder}},
      {Json::array(), {"CXX=c++ -Ilinked"}}};
  shell("ln -s 'a b' linked");
  for (const auto& [flags, environment] : routes) {
    box.write("a b/c.h", "#define NEXT \"d.h\"\n#include NEXT");
    box.write("a b/d.h", "#define C 1");
    mine(sweep)["flags"] = flags;
    box.environment = environment;
    expect_followed("echo '#define C 2' > 'a b/d.h'");
  }
}

TEST_F(Sources, ANewHeaderThatHidesOneNamedByAMacroIsNoticed) {
  box.write("k.cpp", "#define NAME <c.h>\n#include NAME\nvoid k(float* y) { *y = C; }");
  box.write("first/other.h", "");
  box.write("second/c.h", "#define C 1");
  mine(sweep)["include"] = {"first", "second"};
  expect_followed("echo '#define C 2' > first/c.h");
}

TEST_F(Sources, LibrariesObjectsAndFurtherSourcesAreFollowed) {
  box.write("k.cpp", "float c();\ninline void k(float* y) { *y = c(); }");
  box.write("c.cpp", "#define NAME \"c.h\"\n#include NAME\nfloat c() { return C; }");
  box.write("script.ld", "INPUT(c.o)");
  const auto build = [](int value) {
    return fmt::format(
        "echo '#define C {}' > c.h; c++ -fPIC -c c.cpp; mkdir -p lib; ar rcs lib/libc1.a c.o",
        value);
  };
  box.environment = {"LIBRARY_PATH=" + box.path("lib").string()};
  int value = 0;
  shell(build(value));
  for (const Json& flags : {Json{"-L" + box.path("lib").string(), "-l:libc1.a"}, Json{"-lc1"},
                            Json{"script.ld"}, Json{"c.cpp"}}) {
    mine(sweep)["flags"] = flags;
    expect_followed(build(++value));
  }
  mine(sweep)["flags"] = {"-L" + box.path("early").string(), "-lc1"};
  expect_followed("mkdir early; cp lib/libc1.a early");
}

TEST_F(Sources, WhatCannotBeFollowedIsNotCachedAndSaysSo) {
  box.write("data.bin", "1");
  box.write(
      "k.cpp",
      "asm(\".pushsection .rodata; .incbin \\\"data.bin\\\"; .popsection\");\nvoid k(float*) {}");
  check();
  EXPECT_EQ(check()["compiled"], 1);
  EXPECT_THAT(output,
              HasSubstr("the builds of k.cpp are not cached: k.cpp has the assembler read a file"));
  box.write("k.cpp", "void k(float*) {}");
  mine(sweep)["flags"] = {"-MMD"};
  check();
  EXPECT_THAT(output, HasSubstr("not cached: a -M flag"));
}

TEST_F(Sources, CheckoutsShareTheirBuilds) {
  for (const fs::path root : {"a", "b"}) {
    box.write(root / "k.cpp", "#include <cstddef>\n#include \"c.h\"\nvoid k(float* y) { *y = C; }");
    box.write(root / "c.h", "#define C 1");
  }
  mine(sweep)["source"] = "a/k.cpp";
  EXPECT_EQ(check()["compiled"], 1);
  fs::remove_all(box.path("a"));
  mine(sweep)["source"] = "b/k.cpp";
  EXPECT_EQ(check()["compiled"], 0);
}

TEST_F(Sources, AParameterReachesAHeaderThatOnlyTheCompilerFinds) {
  box.write("i/c.h", "#ifndef TILE\n#define TILE 3\n#endif\nstatic_assert(TILE == 3);");
  mine(sweep)["parameters"] = {{"TILE", {3, 4}}};
  const auto expect_passed = [&](const std::string& include, const Json& flags,
                                 const Strings& environment) {
    box.write("k.cpp", include + "\nvoid k(float*) {}");
    mine(sweep)["flags"] = flags;
    box.environment = environment;
    EXPECT_EQ(check()["problems"].size(), 1) << output;
    EXPECT_THAT(output, HasSubstr("compile_error: mine TILE=4"));
  };
  expect_passed("#include <c.h>", Json::array(), {"CPATH=" + box.path("i").string()});
  expect_passed("#include <c.h>", {"-iprefix", "./", "-iwithprefix", "i"}, {});
  expect_passed("#define NAME \"i/c.h\"\n#include NAME", Json::array(), {});
}

TEST_F(Sources, AParameterThatChangesNothingDrawsAWarning) {
  box.write("k.cpp", "void k(float* y, int n) {\n#if 0\n  DEAD;\n#endif\n  *y = n * LIVE; }");
  mine(sweep)["parameters"] = {
      {"LIVE", {1, 2}}, {"DEAD", {1, 2}}, {"MISSPELT", {1, 2}}, {"ARGUMENT", {1, 2}}};
  mine(sweep)["launch"]["args"].push_back("i32(ARGUMENT)");
  const Json checked = check();
  EXPECT_EQ(checked["compiled"], 4);
  EXPECT_THAT(checked["warnings"].get<Strings>(), ElementsAre(HasSubstr("MISSPELT changes neither"),
                                                              HasSubstr("DEAD changes neither")));
}

TEST_F(Sources, ATemplateArgumentThatIsNeverReadDrawsAWarning) {
  mine(sweep)["parameters"] = {{"A", {1}}, {"B", {1}}, {"C", {1}}};
  mine(sweep)["launch"] = {{"entry", "ops::k<A, (1 + 1), B, C>"}, {"args", {"y", "i32(C)"}}};
  const auto warnings = [&](const std::string& code) {
    box.write("k.cpp", "namespace ops {\n" + code + "\n}");
    return check()["warnings"].get<Strings>();
  };
  const std::string plain = "template <int P, int Q, int R, int S> void k(float* y, int)";
  EXPECT_THAT(warnings(plain + ";\n" + plain + " { *y = P; /* R */ }\nint R;"),
              ElementsAre(HasSubstr("B changes neither")));
  EXPECT_THAT(
      warnings("template <int P, int Q, int R, int S = P> void k(float* y, int) { *y = R; }"),
      ElementsAre());
  EXPECT_THAT(warnings("#define BOTH P + R\n" + plain + " { *y = BOTH; }"), ElementsAre());
  EXPECT_THAT(warnings(plain + " {}\ntemplate <> void k<1, 2, 1, 1>(float* y, int) { *y = 1; }"),
              ElementsAre());
}

TEST_F(Sources, AParameterDoesNotClashWithNamesThatHeadersDeclare) {
  box.write("lib.h",
            "template <typename T, int STAGES> T twice() { const int warps = 2; return warps * "
            "STAGES; }");
  box.write("own.h", "constexpr int stages_in_header = STAGES;");
  box.write("k.cpp", R"(#include "lib.h"
    #include "own.h"
    void k(float* y, int) {
    #if STAGES == 3
      *y = twice<T, STAGES>() + stages_in_header + sizeof(T);
    #endif
    }
    )");
  box.write("reference.cpp", "void k(float* y) { *y = 6 + 3 + 8; }");
  sweep["kernel"]["reference"] = {{"source", "reference.cpp"}, {"launch", mine(sweep)["launch"]}};
  mine(sweep)["parameters"] = {{"T", {"double", "int"}}, {"STAGES", {3}}, {"warps", {1, 2}}};
  mine(sweep)["launch"]["args"].push_back("i32(warps)");
  box.use_script({{"time_us", "1"}});
  const Ran ran = box.run(sweep);
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "ok", "wrong", "wrong")) << ran.output;
  EXPECT_EQ(ran.results["builds"].size(), 2);
}

TEST_F(Sources, ABadCompileDatabaseIsRefusedWithTheCause) {
  box.write("k.cpp", "void k(float* y) { *y = C; }");
  mine(sweep)["compile_commands"] = "db.json";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{}", "no compile database"},
           {R"([{"file": "k.cpp"}])", "directory"},
           {R"([{"directory": ".", "file": "other.cpp", "command": "c++ other.cpp"}])",
            "no command for k.cpp"}}) {
    box.write("db.json", text);
    check();
    EXPECT_EQ(code, 2);
    EXPECT_THAT(output, AllOf(HasSubstr("db.json"), HasSubstr(cause)));
  }
  box.write("db.json",
            R"([{"directory": ".", "file": "k.cpp", "command": "c++ -DC=1 -o k.o -c k.cpp"},
                           {"directory": ".", "file": "k.cpp", "command": "c++ -c k.cpp"}])");
  check();
  EXPECT_EQ(code, 0);
  EXPECT_THAT(output, HasSubstr("built in several ways"));
}

TEST_F(CudaSources, NvrtcFollowsAMacroToAHeaderWithAByteOrderMark) {
  use_gpu();
  box.write(
      "k.cu",
      "#define NAME \"c.h\"\n#include NAME\n__global__ void k(float* y, int n) { *y = C * n; }");
  box.write("c.h", "\xEF\xBB\xBF#define C 1\n");
  mine(sweep)["parameters"] = {{"ARGUMENT", {1, 2, 4}}};
  mine(sweep)["launch"]["args"].push_back("i32(ARGUMENT)");
  expect_followed("echo '#define C 2' > c.h");
}

TEST_F(CudaSources, NvccBuildsStaticKernelsWithAProjectsFlags) {
  use_gpu();
  box.write("my include/c.h", "#define C 1");
  box.write("build/includes.rsp", "-I\"../my include\"");
  box.write("build/compile_commands.json", R"([{"directory": ".", "file": "../k.cu", "command":
    "ccache /opt/nvcc -forward-unknown-to-host-compiler -DNAME=\"<c.h>\" --options-file includes.rsp -Werror all-warnings \"--generate-code=arch=compute_75,code=[compute_75,sm_75]\" -rdc=true -x cu -c ../k.cu -o k.o"}])");
  box.write("k.cu", R"(#include NAME
    #include <stdio.h>
    namespace { template <int N> static __global__ void k(volatile float* y) {
      float held[N];
      for (int i = 0; i < N; ++i) held[i] = y[i];
      for (int i = 0; i < N; ++i) y[i] = C * held[N - 1 - i];
    } }
    void in_no_library(FILE*);
    void host() { in_no_library(stderr); })");
  mine(sweep).update(
      {{"compile_commands", "build/compile_commands.json"}, {"parameters", {{"N", {1, 40}}}}});
  mine(sweep)["launch"]["entry"] = "k<N>";
  const Json checked = check();
  ASSERT_EQ(code, 0) << output;
  EXPECT_EQ(checked["compiler_runs"], 1);
  EXPECT_LT(checked["builds"][0]["registers"], 20);
  EXPECT_GT(checked["builds"][1]["registers"], 40);
  EXPECT_EQ(check()["compiled"], 0);
  box.write("my include/c.h", "#error changed");
  check();
  EXPECT_THAT(output, HasSubstr("#error changed"));
}

TEST_F(CudaSources, EachLauncherOfABatchGetsItsOwnKernelsFigures) {
  use_launcher();
  box.write("lib.cuh", R"(
    template <int HELD, int STAGES> static __global__ void __launch_bounds__(1024, 2) hold(volatile float* y) {
      float held[HELD];
      for (int i = 0; i < HELD; ++i) held[i] = y[i];
      for (int i = 0; i < HELD; ++i) y[i] = STAGES * held[HELD - 1 - i];
    })");
  box.write("k.cu", R"(#include "lib.cuh"
    template <int N> void k(float* y, cudaStream_t stream) { hold<N, STAGES><<<1, 1024, 0, stream>>>(y); }
    void in_no_library();
    void unreached() { in_no_library(); })");
  mine(sweep)["parameters"] = {{"N", {2, 48}}, {"STAGES", {2}}};
  mine(sweep)["launch"]["entry"] = "k<N>";
  const Json checked = check({"--max-spill", "0"});
  EXPECT_EQ(checked["compiler_runs"], 1);
  ASSERT_EQ(checked["problems"].size(), 1) << output;
  EXPECT_THAT(output, HasSubstr("spill: mine N=48"));
  EXPECT_LT(checked["builds"][0]["registers"], 32);
  EXPECT_EQ(check()["compiled"], 0);
}

TEST_F(CudaSources, ArgumentsAndBlocksAreHeldToTheCompiledKernel) {
  use_gpu();
  box.write("k.cu",
            "__global__ void __launch_bounds__(64) k(float* y, uint3 p, bool b) { *y = p.z + b; }");
  const Json three = {{"struct", {"u32(1)", "u32(2)", "u32(3)"}}};
  for (const auto& [change, problem] : std::vector<std::pair<Json, std::string>>{
           {{{"args", {"y", "i32(0)"}}}, "takes 3 arguments, but \"args\" lists 2"},
           {{{"args", {"y", three, "i32(1)"}}}, "args[2] has 4 bytes, but the kernel takes 1"},
           {{{"args", {"y", three, "u8(1)"}}}, "Passed."},
           {{{"block", 65}}, "launch bounds allow 64"}}) {
    mine(sweep)["launch"].update(change);
    check();
    EXPECT_THAT(output, HasSubstr(problem));
  }
}

TEST_F(CudaSources, PrebuiltCodeMustHaveTheSymbolAndTheArchitecture) {
  use_gpu();
  box.write("k.cu", R"(struct Wide { char c[5000]; };
    extern "C" __global__ void k(float* y) { *y = 1; }
    extern "C" __global__ void wide(Wide w) {})");
  shell(
      fmt::format("for kind in ptx cubin fatbin; do test $kind = ptx && from=k.cu || from=k.ptx; "
                  "'{}' -$kind -gencode=arch=compute_90a,code=sm_90a $from; done",
                  find_nvcc().string()));
  for (const char* file : {"k.ptx", "k.cubin", "k.fatbin"}) {
    mine(sweep)["source"] = file;
    for (const auto& [entry, architecture, says] : std::vector<std::array<std::string, 3>>{
             {"k", "sm_90a", "Passed."},
             {"k", "sm_80", "_90a, not sm_80"},
             {"k", "sm_100", "_90a, not sm_100"},
             {"wode", "sm_90a", "has no kernel \"wode\"; did you mean \"wide\""},
             {"wide", "sm_90a", "the kernel takes 5000"}}) {
      mine(sweep)["launch"]["entry"] = entry;
      check({"--arch", architecture});
      EXPECT_THAT(output, HasSubstr(says)) << file;
    }
  }
  const std::string cubin = box.read("k.cubin");
  mine(sweep)["source"] = box.write("cut.cubin", cubin.substr(0, cubin.size() / 2));
  check();
  EXPECT_THAT(output, HasSubstr("cut.cubin is no cubin"));
}

TEST_F(CudaSources, InitUnderstandsVectorsStructsAndStrides) {
  box.write("lib/include/lib/types.h", R"(
    using Index = long long;
    enum class Mode : unsigned char { plain };
    constexpr int taps = 2;
    struct Inner { double gain; bool on; };
    struct Job { const float *x, weights[taps]; Inner inner; char c; float4 shift; Index row_stride; Mode mode;
                 __device__ float first() const { return x[0]; } };)");
  box.write("lib/src/k.cu", R"(#include <lib/types.h>
    __global__ void k(const Job job, float2* y, int columns, uint3 magic, bool on, const float* bias = nullptr) {})");
  const Ran ran = box.ksweep({"init", "lib/src/k.cu"});
  EXPECT_THAT(ran.output, AllOf(HasSubstr("built by NVRTC"), HasSubstr("The draft passes")));
  const Json config = read_json_file(box.path("k.config.json"));
  const Json& arguments = config["implementations"]["k"]["launch"]["args"];
  EXPECT_THAT(arguments[0]["struct"].get<Strings>(),
              testing::IsSupersetOf({"x", "i64(columns)", "f64(0.5)"}));
  EXPECT_EQ(arguments[3]["struct"].size(), 3);
  EXPECT_EQ(arguments[5], "u64(0)");
  EXPECT_EQ(config["define"]["elements"], "rows * columns");
  EXPECT_EQ(config["buffers"]["y"]["size"], "2 * elements");
  EXPECT_EQ(read_json_file(box.path("k.sweep.json"))["cache"], "layer");
}

TEST_F(CudaSources, InitTurnsToNvccAndNamesTheLineToFillIn) {
  box.write("k.cu", R"(#include <stdbool.h>
    template <typename T> struct Pair { T a, b; };
    __global__ void k(float* y, Pair<double> pair) {})");
  const Ran ran = box.ksweep({"init", "k.cu"});
  const Strings lines = split(box.read("k.config.json"), '\n');
  const auto line = std::find_if(lines.rbegin(), lines.rend(), [](const std::string& text) {
    return text.find("\"args\"") != std::string::npos;
  });
  EXPECT_THAT(ran.output,
              AllOf(HasSubstr("built by nvcc"),
                    HasSubstr(fmt::format("k.config.json:{}: fill in pair", lines.rend() - line))));
}

// The kernels and launchers that nvcc builds, on a GPU.
using EngineSources = OnTargets;

TEST_P(EngineSources, StaticKernelsAndTemplateLaunchersRun) {
  Json sweep = sweep_of("KERNEL reference(float* y, int n) { *y = n + 6; }",
                        Json::parse(R"({"y": {"type": "f32", "size": 1, "role": "out"}})"));
  box.write("engine.cu", R"(
    namespace { template <int N> static __global__ void k(float* y, uint3 p, bool on) { *y = p.x + p.z + N * on; } }
    template <int N> void go(float* y, int n, cudaStream_t stream) { k<N><<<1, 1, 0, stream>>>(y, {1U * n, 0, 4}, true); }
    void in_no_library();
    void host() { in_no_library(); })");
  const Json three = {{"struct", {"u32(n)", "u32(0)", "u32(4)"}}};
  mine(sweep) = {{"source", "engine.cu"},
                 {"compiler", "nvcc"},
                 {"parameters", {{"N", {2, 3}}}},
                 {"launch", launch("k<N>", {"y", three, "u8(1)"})}};
  sweep["kernel"]["implementations"]["launched"] = Json::parse(
      R"j({"source": "engine.cu", "launcher": true, "parameters": {"N": [2, 3]}, "launch": {"entry": "go<N>", "args": ["y", "i32(n)"]}})j");
  const Ran ran = box.run(sweep);
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "wrong", "ok", "wrong")) << ran.output;
}

KSWEEP_ON_DEVICES(EngineSources, "cuda");

}  // namespace
}  // namespace ksweep::test
