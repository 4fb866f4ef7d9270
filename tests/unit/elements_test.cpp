#include "support/element_names.hpp"
#include "support/sandbox.hpp"
#include "worker/inspection.hpp"

namespace ksweep::test {
namespace {

TEST(Elements, DecodeKnownPatterns) {
  const std::vector<std::tuple<ElementType, Bits, double>> cases = {{f16, 0x3C00, 1},
                                                                    {f16, 0x7BFF, 65504},
                                                                    {f16, 0x0001, 0x1p-24},
                                                                    {f16, 0xFC00, -infinity()},
                                                                    {bf16, 0xC049, -3.140625},
                                                                    {bf16, 0x0001, 0x1p-133},
                                                                    {e4m3, 0x7E, 448},
                                                                    {e4m3, 0x01, 0x1p-9},
                                                                    {e5m2, 0x7B, 57344},
                                                                    {e5m2, 0x7C, infinity()},
                                                                    {e2m1, 0x7, 6},
                                                                    {e2m1, 0x9, -0.5},
                                                                    {i8, 0x80, -128},
                                                                    {u8, 0xFF, 255},
                                                                    {i64, ~0ULL, -1}};
  for (const auto& [type, bits, value] : cases) {
    EXPECT_EQ(decode(format_of(type), bits), value) << name_of(type) << " " << bits;
  }
  for (const ElementType type : {f64, f32, f16, bf16, e4m3, e5m2}) {
    EXPECT_TRUE(std::isnan(decode(format_of(type), low_mask(format_of(type).bits))));
  }
}

TEST(Elements, EveryNarrowFloatRoundsToNearestEven) {
  for (const ElementType type : {f16, bf16, e4m3, e5m2, e2m1}) {
    const Format format = format_of(type);
    for (Bits bits = 0; bits < largest_finite(format); ++bits) {
      const double value = decode(format, bits);
      const double half_way = (value + decode(format, bits + 1)) / 2;
      ASSERT_EQ(encode(format, value), bits);
      ASSERT_EQ(encode(format, half_way), bits + bits % 2);
      ASSERT_EQ(encode(format, std::nextafter(half_way, 0)), bits);
    }
    EXPECT_EQ(decode(format, encode(format, -1e300)), -decode(format, largest_finite(format)));
  }
}

TEST(Elements, IntegersSaturate) {
  EXPECT_EQ(encode(format_of(i8), 300), 0x7F);
  EXPECT_EQ(encode(format_of(i8), -300), 0x80);
  EXPECT_EQ(encode(format_of(i16), -2), 0xFFFE);
  EXPECT_EQ(encode(format_of(u8), -1), 0);
  EXPECT_EQ(encode(format_of(u64), 1e30), ~0ULL);
}

Tally run_task(const Task& task) {
  Tally tally;
  for (Bits chunk = 0; chunk < chunk_count(task); ++chunk) run_chunk(task, chunk, tally);
  return tally;
}

template <typename T>
bool passes(ElementType type, T got, T expected, const Tolerance& tolerance) {
  alignas(16) std::array<T, 16> got_data = {got};
  alignas(16) std::array<T, 16> expected_data = {expected};
  BufferPlan buffer;
  buffer.type = type;
  buffer.elements = 1;
  const Task task = comparison(buffer, tolerance, reinterpret_cast<unsigned char*>(got_data.data()),
                               reinterpret_cast<unsigned char*>(expected_data.data()));
  return !comparison_failure(buffer, tolerance, run_task(task));
}

TEST(Comparison, FollowsTheStatedRule) {
  const Tolerance loose{.rel = 0.25, .abs = 0.5};
  const Tolerance by_nmse{.per_element = false, .nmse = 0.02};
  const auto nan = static_cast<float>(not_a_number());
  const auto inf = static_cast<float>(infinity());
  EXPECT_TRUE(passes(f32, 5.5F, 4.0F, loose));
  EXPECT_FALSE(passes(f32, 5.51F, 4.0F, loose));
  EXPECT_TRUE(passes(f32, 11.0F, 10.0F, by_nmse));
  EXPECT_FALSE(passes(f32, 12.0F, 10.0F, by_nmse));
  EXPECT_FALSE(passes(f32, 1e-9F, 0.0F, by_nmse));
  for (const Tolerance& tolerance : {loose, by_nmse}) {
    EXPECT_TRUE(passes(f32, inf, inf, tolerance));
    EXPECT_FALSE(passes(f32, -inf, inf, tolerance));
    EXPECT_FALSE(passes(f32, 1e38F, inf, tolerance));
    EXPECT_FALSE(passes(f32, inf, 1e38F, tolerance));
    EXPECT_FALSE(passes(f32, nan, nan, tolerance));
    EXPECT_FALSE(passes(f32, nan, 1.0F, tolerance));
  }
  EXPECT_TRUE(passes(f32, -0.0F, 0.0F, {}));
  EXPECT_FALSE(passes<std::int64_t>(i64, (1LL << 60) + 1, 1LL << 60, default_tolerance(i64)));
}

TEST(Fills, HaveTheirStatedDistribution) {
  alignas(16) std::array<float, 40'000> data = {};
  Task task{.kind = TaskKind::normal,
            .format = format_of(f32),
            .data = reinterpret_cast<unsigned char*>(data.data()),
            .end = data.size() - 1,
            .a = 3,
            .b = 2};
  run_task(task);
  EXPECT_EQ(data.back(), 0) << "past the end";
  const double mean = std::accumulate(data.begin(), data.end(), 0.0) / data.size();
  const double square =
      std::inner_product(data.begin(), data.end(), data.begin(), 0.0) / data.size();
  EXPECT_NEAR(mean, 3, 0.04);
  EXPECT_NEAR(square - mean * mean, 4, 0.1);

  alignas(16) std::array<std::int8_t, 256> small = {};
  run_task({.kind = TaskKind::uniform,
            .format = format_of(i8),
            .data = reinterpret_cast<unsigned char*>(small.data()),
            .end = small.size(),
            .a = -1,
            .b = 2});
  EXPECT_THAT(std::set<int>(small.begin(), small.end()), ElementsAre(-1, 0, 1, 2));
}

}  // namespace
}  // namespace ksweep::test
