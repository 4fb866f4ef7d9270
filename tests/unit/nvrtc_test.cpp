// Compiles for the GPU, which needs the toolkit but no card.

#include "compile/cuda/nvrtc_compiler.hpp"
#include "device/cuda/cuda_device.hpp"
#include "space/space.hpp"
#include "support/sandbox.hpp"
#include "targets/native/planner.hpp"
#include "targets/registry.hpp"

namespace ksweep::test {
namespace {

class Nvrtc : public testing::Test {
 protected:
  void SetUp() override {
    try {
      compiler = make_nvrtc_compiler("sm_90");
    } catch (const MachineError& error) {
      GTEST_SKIP() << error.what();
    }
    builder.emplace(*compiler, cache, 2);
  }

  Build build(const Source& source, const std::string& entry) {
    const BuildTicket ticket = builder->request({source}, {entry});
    builder->start();
    return wait_for(ticket);
  }

  Build build_text(std::string_view text, const std::string& entry = "kernel") {
    return build({.file = box.write(fmt::format("{}.cu", ++files), text)}, entry);
  }

  Sandbox box;
  int files = 0;
  CompileCache cache{box.path("cache")};
  std::unique_ptr<Compiler> compiler;
  std::optional<Builder> builder;
};

TEST_F(Nvrtc, BuildsOurOwnKernelsWithoutSpills) {
  const Build support = build(cuda_support_source(), "ksweep::ksweep_7c1f9a52_tasks");
  ASSERT_TRUE(support.module) << support.error;
  EXPECT_EQ(support.resources.value().spill_store_bytes, 0);
}

TEST_F(Nvrtc, TakesStandardAndToolkitHeadersAndAByteOrderMark) {
  const Build built = build_text(
      "\xEF\xBB\xBF"
      R"(#include <cstdint>
    #include <stdint.h>
    #include <assert.h>
    #include <cfloat>
    #include <climits>
    #include <cmath>
    #include <cstdio>
    #include <limits>
    #include <type_traits>
    #include <utility>
    #include <cuda_runtime.h>
    #include <cuda_bf16.h>
    #include <cuda_fp8.h>
    #include <cuda/std/cstdint>
    #include <cub/warp/warp_reduce.cuh>
    constexpr int twice(int x) { return 2 * x; }
    __global__ void kernel(__nv_bfloat16* x, __nv_fp8_e4m3* y, std::uint32_t* z, std::size_t n) {
      static_assert(std::is_same_v<int64_t, cuda::std::int64_t> && INT32_MAX == INT_MAX);
      assert(n > 0);
      x[0] = std::sqrt(static_cast<float>(y[0])) + FLT_MIN + INFINITY;
      z[0] = std::numeric_limits<uint16_t>::max() + twice(std::move(n));
    })");
  EXPECT_TRUE(built.module) << built.error;
}

TEST_F(Nvrtc, RecordsRegistersSpillsAndSharedMemory) {
  const auto source = box.write("heavy.cu", R"(
    template <int BLOCKS> __global__ void __launch_bounds__(1024, BLOCKS) kernel(volatile float* x) {
      __shared__ volatile float tile[300];
      float held[48];
      for (int i = 0; i < 48; ++i) held[i] = x[i];
      tile[threadIdx.x] = 1;
      for (int i = 0; i < 48; ++i) x[i] = held[47 - i] * tile[i];
    })");
  const BuildTicket roomy = builder->request({{.file = source}}, {"kernel<1>"});
  const Resources tight = build({.file = source}, "kernel<2>").resources.value();
  EXPECT_EQ(tight.registers, 32);
  EXPECT_GT(tight.spill_store_bytes, 0);
  EXPECT_EQ(tight.static_shared_bytes, 1200);
  EXPECT_GT(wait_for(roomy).resources.value().registers, 48);
  EXPECT_EQ(wait_for(roomy).resources.value().spill_store_bytes, 0);

  CompileCache reopened(box.path("cache"));
  Builder later(*compiler, reopened, 1);
  EXPECT_EQ(later.request({{.file = source}}, {"kernel<2>"}).get().resources, tight);
}

TEST_F(Nvrtc, GivesTheCompilersLinesWithoutOurPaths) {
  EXPECT_THAT(build_text("__global__ void kernel() { nonsense(); }").error,
              AllOf(HasSubstr("1.cu(1): error"), HasSubstr("nonsense"), Not(HasSubstr("/tmp"))));
  EXPECT_THAT(build_text("__global__ void kernel() {}", "kernal").error, HasSubstr("kernal"));
}

TEST_F(Nvrtc, FollowsIncludeFoldersAndFlags) {
  box.write("headers/outer.h", "#include \"inner.h\"\n");
  box.write("headers/inner.h", "static_assert(FROM_FLAG == 3 && __cplusplus == 201703L);\n");
  const Build built =
      build({.file = box.write("a.cu", "#include <outer.h>\n__global__ void f() {}"),
             .flags = {"-DFROM_FLAG=3", "-std=c++17", "-arch=sm_80"},
             .include_folders = {box.path("headers")}},
            "f");
  EXPECT_TRUE(built.module) << built.error;
}

TEST_F(Nvrtc, ArchitectureIsPartOfTheKey) {
  const Source source{.file = box.write("a.cu", "__global__ void f() {}")};
  const std::string hopper = build(source, "f").module->digest;
  const auto other = make_nvrtc_compiler("sm_80");
  Builder ampere(*other, cache, 1);
  const BuildTicket ticket = ampere.request({source}, {"f"});
  ampere.start();
  EXPECT_NE(wait_for(ticket).module->digest, hopper);
}

TEST_F(Nvrtc, NoticesCodeThatMayPinLines) {
  const Source source{.file = project_file("tests/data/cuda/pinned.cu")};
  EXPECT_FALSE(build(source, "chase<plain>").module->may_pin_l2);
  EXPECT_TRUE(build(source, "chase<evict_last>").module->may_pin_l2);
}

TEST_F(Nvrtc, EveryDecodeVariantBuildsWithoutSpills) {
  const Sweep sweep = read_sweep(project_file("sweeps/gdn_decode.json"), target_types());
  const Space space(sweep.kernel);
  const DeviceInfo h100{.facts = {132, 90, 232448, 50 << 20},
                        .most_threads_per_block = 1024,
                        .most_registers_per_block = 65536,
                        .most_block = {1024, 1024, 64},
                        .most_grid = {INT32_MAX, 65535, 65535}};
  const Scope scope = shape_scope(sweep.shapes[0], h100.facts);
  Planner planner(*builder, h100);
  std::vector<Draft> drafts = {planner.draft(sweep.kernel, sweep.kernel.reference.value(), scope)};
  for (const VariantId id : Constraints(space, scope).enumerate()) {
    const Candidate candidate = space.candidate(id);
    drafts.push_back(planner.draft(sweep.kernel, candidate.implementation->program, scope,
                                   candidate.parameters));
  }
  builder->start();
  EXPECT_GT(drafts.size(), 100);
  for (Draft& draft : drafts) {
    planner.complete(draft, nullptr);
    ASSERT_TRUE(draft.outcome.ok()) << draft.outcome.detail;
    EXPECT_EQ(draft.builds[0].resources.value().spill_store_bytes, 0) << draft.builds[0].entry;
  }
  EXPECT_LT(builder->counts().compiler_runs, drafts.size() / 16);
}

}  // namespace
}  // namespace ksweep::test
