#include "compile/compiler_log.hpp"
#include "compile/device_code.hpp"
#include "config/compile_commands.hpp"
#include "init/draft_config.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

TEST(CompileCommands, GiveEachCompilerTheFlagsThatItKnows) {
  const Sandbox box;
  const fs::path source = box.write("src/k.cu", "");
  const fs::path database = box.write("db.json",
                                      "\xEF\xBB\xBF"
                                      R"([
    {"directory": "/b", "file": "/elsewhere/far.cu", "command": "nvcc -DFAR"},
    {"directory": ".", "file": "src/k.cu", "arguments": ["nvcc", "-I", "/inc", "-isystem=/sys", "-DA=\"b c\"", "-std=c++20",
      "-gencode", "arch=compute_80,code=sm_80", "-Xcompiler", "-O2", "-maxrregcount", "64", "-G", "-MD", "-MF", "k.d",
      "--use_fast_math", "src/k.cu", "-o", "k.o"]}])");
  EXPECT_THAT(find_compile_command(database, source, Toolchain::nvcc, false).value().flags,
              ElementsAre("-I/inc", "-isystem", "/sys", "-DA=\"b c\"", "-std=c++20", "-Xcompiler",
                          "-O2", "-maxrregcount", "64", "--use_fast_math"));
  EXPECT_THAT(find_compile_command(database, source, Toolchain::nvrtc, false).value().flags,
              ElementsAre("-I/inc", "-I/sys", "-DA=\"b c\"", "-std=c++20", "--use_fast_math"));
  const fs::path header = box.write("src/other.cuh", "");
  EXPECT_FALSE(find_compile_command(database, header, Toolchain::nvcc, false));
  EXPECT_EQ(find_compile_command(database, header, Toolchain::nvcc, true).value().file.filename(),
            "k.cu");
}

TEST(DeviceCode, AnyPartOfPtxYieldsAtMostItsKernels) {
  const std::string ptx = R"(.version 8.0
    .target sm_80  // .entry commented()
    .visible .entry k(.param .u64 .ptr .global .align 1 k_0, .param .align 4 .b8 k_1[12], .param .u8 k_2)
    .maxntid 32, 4, 1 { .param .b32 inner; })";
  const DeviceCode code = read_device_code(ptx).at(0);
  EXPECT_THAT(code.kernels.value().at("k").argument_sizes, ElementsAre(8, 12, 1));
  EXPECT_EQ(code.kernels.value().at("k").most_threads, 128);
  EXPECT_TRUE(code.runs_on(120));
  EXPECT_FALSE(code.runs_on(75));
  std::mt19937 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = ptx;
    text.erase(random() % text.size(), random() % 20);
    text.resize(random() % text.size());
    for (const DeviceCode& part : read_device_code(text))
      EXPECT_LE(part.kernels.value().size(), 2) << text;
  }
}

TEST(CompilerLogs, ANumberPast64BitsCountsAsMissing) {
  const std::string log = "Function properties for k\n " + std::string(30, '9') +
                          " bytes stack frame\n: Used 8 registers";
  const Resources used = resources_in_log(log, "k").value();
  EXPECT_EQ(used.stack_bytes, 0);
  EXPECT_EQ(used.registers, 8);
}

TEST(Drafts, AreJsonWhateverTheSourceHolds) {
  const std::string source = R"(
    typedef struct { int a[2], *b; } Plain; struct alignas(16) Outer { Plain p; Outer* next; public: enum E { x }; int f() { return 1; } };
    using Loop = Loop; struct Self { Self s; }; enum Kind : short { k };
    template <class T, int N = 4> __global__ void k(Outer o, T* x, Loop l, Self s, Kind kind, int ldx, dim3 d = {0, 0, 0}) { k<float, 8>(); })";
  std::mt19937 random(4);
  int drafts = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = source;
    text.erase(random() % text.size(), random() % 12);
    const SourceOutline outline = outline_source(text);
    for (const Signature& kernel : outline.kernels) {
      EXPECT_NO_THROW(
          parse_json(draft_config(outline, kernel, {"k.cu"}, "c.json").config, "c.json"))
          << text;
      ++drafts;
    }
  }
  EXPECT_GT(drafts, 400);
}

}  // namespace
}  // namespace ksweep::test
