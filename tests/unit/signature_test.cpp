#include "init/signature.hpp"

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

constexpr std::string_view tangled_source = R"(
  #ifndef UNROLL
  #define UNROLL 8
  #endif
  #define HIDDEN __global__ void in_a_macro() \
    {}
  // __global__ void in_a_comment(int n) {}
  __global__ void only_declared(int n);
  namespace engine::ops {
  template <typename T, int THREADS = (1 < 2 ? 64 : 32), bool FAST = true>
  static __global__ void __launch_bounds__(THREADS, max(1, 2))
  norm(const T* __restrict__ x, /* rows */ T* const y, float weights[], cuda::std::pair<int, int> range,
       unsigned long long, const float epsilon = 1e-5f) { printf("}"); if (x) {} }
  }
  extern "C" __global__ void plain(void) {}
  int main() { plain<<<1, 1>>>(); })";

Strings described(const std::vector<Declaration>& all) {
  Strings texts;
  for (const Declaration& one : all) {
    texts.push_back(fmt::format("{}: {}{}", one.name, one.plain_type(),
                                !one.is_pointer()       ? ""
                                : one.points_to_const() ? " in"
                                                        : " out"));
  }
  return texts;
}

TEST(Signatures, AreFoundAmongCommentsMacrosAndAttributes) {
  const SourceOutline outline = outline_source(tangled_source);
  ASSERT_EQ(outline.kernels.size(), 2);
  const Signature& norm = outline.kernels[0];
  EXPECT_EQ(norm.name, "engine::ops::norm");
  EXPECT_EQ(norm.launch_bound, "THREADS");
  EXPECT_THAT(described(norm.template_parameters),
              ElementsAre("T: typename", "THREADS: int", "FAST: bool"));
  EXPECT_THAT(
      described(norm.arguments),
      ElementsAre("x: T in", "y: T out", "weights: float out", testing::StartsWith("range: pair"),
                  "unnamed_4: unsigned long long", "epsilon: float"));
  EXPECT_EQ(outline.kernels[1].name, "plain");
  EXPECT_TRUE(outline.kernels[1].arguments.empty());
  EXPECT_THAT(described(outline.open_macros), ElementsAre("UNROLL: int"));
  EXPECT_TRUE(outline.has_host_code);
}

TEST(Signatures, AnyPartOfAFileYieldsAtMostItsKernels) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text(tangled_source);
    text.erase(random() % text.size(), random() % 60);
    text.resize(random() % text.size());
    EXPECT_LE(outline_source(text).kernels.size(), 5) << text;
  }
}

}  // namespace
}  // namespace ksweep::test
