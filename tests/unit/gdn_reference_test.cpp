#include "../../kernels/gdn_decode/reference_row.h"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

TEST(GdnReference, PassesTheWorkedExample) {
  const gdn_reference::Gates gate = gdn_reference::gates(1, -1, -0.5, 0.5);
  EXPECT_NEAR(gate.alpha, 0.3563082, 1e-6);
  EXPECT_NEAR(gate.beta, 0.2689414, 1e-6);

  using Row = std::array<float, gdn_reference::head_size>;
  const Row q = {3, 4};
  const Row k = {4, 3};
  const auto check = [&](Row row, double v, const std::array<double, 3>& expected) {
    const double output = gdn_reference::update_row(
        row.data(), [&](int j) { return q.at(j); }, [&](int j) { return k.at(j); }, v, gate, 0.5,
        true);
    EXPECT_NEAR(row[0], expected[0], 1e-6);
    EXPECT_NEAR(row[1], expected[1], 1e-6);
    EXPECT_EQ(row[2], 0);
    EXPECT_NEAR(output, expected[2], 1e-6);
  };
  check({1, 2}, 1, {0.4181397, 0.7589899, 0.4290379});
  check({3, 4}, -2, {0.2706463, 0.8265240, 0.4118035});
}

}  // namespace
}  // namespace ksweep::test
