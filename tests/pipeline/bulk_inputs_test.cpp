// Large inputs are checked once for many variants.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

using BulkInputs = OnTargets;

TEST_P(BulkInputs, OnlyTheVariantThatChangesOneIsBlamed) {
  // 1 changes what the others read, 3 what nobody reads, and 4 does so only from its 40th launch.
  Json sweep =
      sweep_of(R"(
    GLOBAL_DATA int launches = 0;
    KERNEL reference(float* x, float* y, int n) { *y = x[n]; }
    template <int MODE> KERNEL variant(float* x, float* y, int n) {
      *y = x[n];
      spend(MODE == 4 ? 50 : 100 + 100 * MODE);
      if (MODE == 1) x[n] += 1;
      if (MODE == 3 || (MODE == 4 && ++launches > 40)) x[2000000] += 1;
    })",
               Json::parse(R"({"x": {"type": "f32", "size": 2100000, "role": "in", "fill": [1, 2]},
                                        "y": {"type": "f32", "size": 1, "role": "out"}})"),
               5);
  const Ran ran = box.run(sweep);
  ASSERT_THAT(ran.statuses(), ElementsAre("ok", "wrong", "ok", "wrong", "wrong")) << ran.output;
  for (const int mode : {1, 3, 4})
    EXPECT_THAT(ran.detail(mode), HasSubstr("changed the input \"x\""));
}

KSWEEP_ON_STEADY_CLOCKS(BulkInputs);

}  // namespace
}  // namespace ksweep::test
