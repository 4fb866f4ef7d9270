// Each family's reference against the worked example of its specification.

#include <bit>

#include "../../kernels/fp4_quantize/reference_block.h"
#include "../../kernels/gdn_prefill/reference_token.h"
#include "../../kernels/lightning_indexer/reference_score.h"
#include "../../kernels/moe_grouped_gemm/reference_sum.h"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

std::string quantized(fp4_reference::Format format, std::array<float, 32> x, float global_scale) {
  std::vector<unsigned char> codes(fp4_reference::block_bytes(format));
  const int scale = fp4_reference::quantize_block(
      format, [&](int i) { return x.at(i); }, global_scale, codes.data());
  return fmt::format("{:02X}: {:02X}", scale, fmt::join(codes, " "));
}

TEST(Fp4Reference, PassesTheWorkedExample) {
  std::array<float, 32> x = {0, 0.5, 1, 1.5, 2.5, 3.5, 5, 7, 10, 12, -12, -0.25, -1.5, -5, -7, 9};
  EXPECT_EQ(quantized(fp4_reference::nvfp4, x, 1), "40: 00 21 42 64 76 8F CA 6E");
  EXPECT_EQ(quantized(fp4_reference::nvfp4, x, 100), "74: 10 21 43 65 77 8F DA 6E");
  x[9] = 13;
  EXPECT_EQ(quantized(fp4_reference::mxfp4, x, 1),
            "81: 00 10 21 42 54 8D A9 4C 00 00 00 00 00 00 00 00");
  EXPECT_THAT(quantized(fp4_reference::mxfp8, {448, -1, 0x1p-9F, 17}, 1),
              testing::StartsWith("7F: 7E B8 01 58 00"));

  const std::array<std::array<int, 2>, 5> places = {{{1, 0}, {32, 0}, {0, 4}, {37, 5}, {129, 2}}};
  for (const auto& [tile_rows, offsets] :
       std::map<int, std::array<int, 5>>{{1, {6, 192, 4, 227, 776}},
                                         {128, {16, 4, 512, 597, 1042}},
                                         {8, {4, 256, 32, 309, 1030}}}) {
    for (std::size_t i = 0; i < places.size(); ++i)
      EXPECT_EQ(fp4_reference::scale_offset(tile_rows, places[i][0], places[i][1], 6), offsets[i]);
  }
}

TEST(Fp4Reference, TiesGoToTheEvenCodeAndLargeValuesSaturate) {
  for (const auto& [value, rounded] : std::map<float, float>{
           {0.25, 0}, {0.75, 1}, {1.25, 1}, {1.75, 2}, {2.5, 2}, {3.5, 4}, {5, 4}, {1e30, 6}}) {
    EXPECT_EQ(small_floats::e2m1_value(small_floats::e2m1_code(value)), rounded);
  }
  EXPECT_EQ(small_floats::e4m3_code(1e30F), 0x7E);
  EXPECT_EQ(quantized(fp4_reference::nvfp4, {1e-4F, -1e-4F}, 1), "00: 80 00 00 00 00 00 00 00");
}

TEST(IndexerReference, PassesTheWorkedExample) {
  using Row = std::array<float, indexer_reference::head_size>;
  const std::array<std::array<Row, 2>, 2> q = {
      {{Row{1, 2}, Row{-1, 1}}, {Row{0.5, -1}, Row{2, 0}}}};
  const std::array<std::array<float, 2>, 2> w = {{{0.5, 2}, {-1, 0.25}}};
  const std::array<Row, 3> k = {Row{1, 1}, Row{2, -1}, Row{-1, 3}};
  const std::array<double, 6> mask = {0, 0, -HUGE_VAL, 0, -0.5, 0};
  std::vector<double> out;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    const auto flat = std::bit_cast<std::array<float, 2 * indexer_reference::head_size>>(q[i / 3]);
    out.push_back(indexer_reference::score(
        flat.data(), w[i / 3].data(), 2, [&](int d) { return k[i % 3][d]; }, mask[i]));
  }
  EXPECT_THAT(out, ElementsAre(1.5, 0, -HUGE_VAL, 0.5, -1.5, 0));

  const std::vector<float> large(4 * indexer_reference::head_size, 300);
  const std::vector<float> ones(4, 1);
  EXPECT_EQ(indexer_reference::score(
                large.data(), ones.data(), 4, [](int) { return 300.0; }, 0),
            46'080'000);
}

TEST(PrefillReference, PassesTheWorkedExample) {
  using Vector = std::array<float, prefill_reference::head_size>;
  const std::array<Vector, 3> q = {Vector{1, 0}, Vector{0, 1}, Vector{1, 1}};
  const std::array<Vector, 3> k = {Vector{1, 0}, Vector{0.6, 0.8}, Vector{0, 1}};
  const std::array decays = {0.5, 0.5, 0.25};
  const std::array betas = {0.5, 1.0, 0.5};
  const auto scan = [&](std::array<double, prefill_reference::head_size> row,
                        const std::array<double, 3>& v) {
    std::vector<double> found;
    for (std::size_t t = 0; t < 3; ++t)
      found.push_back(prefill_reference::take_token(row.data(), q[t].data(), k[t].data(), v[t],
                                                    std::log(decays[t]), betas[t], 1));
    found.insert(found.end(), {row[0], row[1]});
    return found;
  };
  EXPECT_THAT(scan({1, 2}, {1, 3, 0}),
              testing::Pointwise(testing::DoubleNear(1e-6), {0.75, 2.4, 0.75, 0.45, 0.3}));
  EXPECT_THAT(scan({3, 4}, {2, -1, 1}),
              testing::Pointwise(testing::DoubleNear(1e-6), {1.75, -0.86, 0.2625, -0.13, 0.3925}));
}

TEST(MoeReference, PassesTheWorkedExample) {
  constexpr int n = 8;
  constexpr int k = 256;
  std::vector<moe_reference::ByteValues> values;
  for (int byte = 0; byte < 256; ++byte) values.push_back(moe_reference::values_of(byte));
  std::vector<unsigned char> a;
  std::vector<float> sfa;
  for (int i = 0; i < 64 * k; ++i) a.push_back(small_floats::e4m3_code((i / k + i % k) % 5 - 1));
  for (int r = 0; r < 64; ++r) sfa.insert(sfa.end(), {0.5, 0.25});
  std::vector<unsigned char> b8;
  std::vector<unsigned char> b4(3 * n * k / 2);
  std::vector<unsigned char> sfb4;
  for (int i = 0; i < 3 * n * k; ++i) {
    const int e_plus_n = i / (n * k) + i / k % n;
    b8.push_back(small_floats::e4m3_code((e_plus_n + 2 * (i % k)) % 7 - 2));
    b4[i / 2] |= (e_plus_n + i % k) % 11 << i % 2 * 4;
    if (i % 32 == 0) sfb4.push_back(126 + i % k / 32 % 3);
  }
  const std::vector<float> sfb8 = {1, 2, 2, 3, 3, 4};
  const auto sums = [&](moe_reference::Weights type, const void* b, const void* sfb) {
    std::vector<double> found;
    for (const auto& [expert, row] : {std::pair(0, 0), {0, 1}, {2, 32}}) {
      for (const int column : {0, 1})
        found.push_back(moe_reference::sum(type, {a.data(), sfa.data(), b, sfb, n, k, k},
                                           values.data(), expert, row, column));
    }
    return found;
  };
  EXPECT_THAT(sums(moe_reference::fp8, b8.data(), sfb8.data()),
              ElementsAre(126.5, 127.5, 129.5, 124, 328.5, 314));
  EXPECT_THAT(sums(moe_reference::fp4, b4.data(), sfb4.data()),
              ElementsAre(156.625, 148.625, 158.125, 159, 162, 156.875));
}

}  // namespace
}  // namespace ksweep::test
