#include "results/explanation.hpp"

#include "support/sandbox.hpp"
#include "support/synthetic.hpp"
#include "tune/profiling.hpp"
#include "tune/run_sweep.hpp"

namespace ksweep::test {
namespace {

// 100 µs on a card that moves 1,000 GB/s, and does 10 TFLOP/s or 100 on its tensor cores.
class Explaining : public testing::Test {
 protected:
  Explaining() {
    card.ceilings = {1000, 900, 10, 100, 1};
    card.facts = DeviceFacts{100, 90, 0, 50'000'000}.bindings();
    shape.variants = {{winner.name}};
  }

  Explanation with(double bytes, double flops, const Counters& counters = {}, double written = 0) {
    shape.work_bytes = bytes;
    shape.work_flops = flops;
    winner.counters = counters;
    return explain(winner, shape, card, written);
  }

  Environment card{"cuda", "card", "cupti", "cold"};
  Finalist winner{{"mine", {}}, {100, 100, 100, 25}};
  ShapeResult shape;
};

TEST_F(Explaining, TheHigherFloorBinds) {
  const auto is = [](const std::string& ceiling, double share, const std::string& reading) {
    return testing::FieldsAre(ceiling, testing::DoubleNear(share, 1e-9),
                              testing::StartsWith(reading));
  };
  EXPECT_THAT(with(9e7, 1e8), is("read", 0.9, "bound by bandwidth"));
  EXPECT_THAT(with(8.1e7, 1e8, {}, 0.5), is("read+write", 0.9, "bound by bandwidth"));
  EXPECT_THAT(with(1e6, 8e8), is("fp32", 0.8, "bound by arithmetic"));
  EXPECT_THAT(with(1e6, 7e9), is("matrix", 0.7, "bound by arithmetic"));
  EXPECT_THAT(with(1e6, 8e8, {{"tensor_pipe_pct", 0.4}}), is("fp32", 0.8, "bound by arithmetic"));
  EXPECT_THAT(with(1e6, 8e8, {{"tensor_pipe_pct", 8}, {"stall_barrier_pct", 70}}),
              is("matrix", 0.08, "bound by latency: warps wait 70% of the time for barriers"));
  EXPECT_THAT(with(1e7, 0, {{"alu_pipe_pct", 85}}),
              is("read", 0.1, "bound by arithmetic: the integer"));
  EXPECT_THAT(with(0, 0), is("", 0, "near no ceiling"));
}

TEST_F(Explaining, WithoutWorkNoCeilingIsRuledOut) {
  const auto reading = [&] { return explain(winner, shape, card, 0).reading; };
  const auto claims_nothing = AllOf(HasSubstr("unknown without work.bytes"),
                                    Not(HasSubstr("bound by")), Not(HasSubstr("no ceiling")));
  EXPECT_THAT(reading(), claims_nothing);
  winner.counters = {{"achieved_occupancy_pct", 40}};
  EXPECT_THAT(reading(), AllOf(claims_nothing, HasSubstr("occupancy is 40%")));
  winner.counters = {{"dram_read_bytes", 9e7}};
  EXPECT_THAT(reading(), HasSubstr("bound by bandwidth"));
  winner.counters = {};
  shape.work_bytes = 1e6;
  EXPECT_THAT(reading(), HasSubstr("not bound by bandwidth; work.flops"));
}

TEST_F(Explaining, MatrixWorkIsNotHeldToAnotherCeilingWhereItsOwnIsUnknown) {
  card.ceilings->matrix_tflop_per_s = 0;
  EXPECT_EQ(with(1e6, 7e9).ceiling, "read");
  EXPECT_THAT(with(1e6, 7e9).reading, AllOf(HasSubstr("not measured"), Not(HasSubstr("ABOVE"))));
  EXPECT_EQ(with(1e6, 7e9, {{"tensor_pipe_pct", 90}}).reading,
            "bound by arithmetic: the tensor pipe is 90% busy");
  EXPECT_EQ(with(9e7, 7e9).reading, "bound by bandwidth");
  EXPECT_EQ(with(1e6, 8e8).ceiling, "fp32");
}

TEST_F(Explaining, WasteIsNamed) {
  EXPECT_EQ(
      with(9e7, 0, {{"dram_read_bytes", 9.1e7}, {"blocks_per_sm", 2}, {"waves", 1.9}}).reading,
      "bound by bandwidth");
  EXPECT_THAT(with(3e7, 0, {{"dram_read_bytes", 9e7}}).reading,
              HasSubstr("bandwidth; DRAM traffic is 3.00 times"));
  EXPECT_THAT(with(9e7, 0, {{"blocks_per_sm", 2}, {"waves", 1.1}}).reading,
              HasSubstr("the last of 2 waves is only 10% full"));
  EXPECT_THAT(with(9e7, 0, {{"blocks_per_sm", 2}, {"waves", 0.16}}).reading,
              HasSubstr("only 32 of 100 SMs"));
  shape.variants[0].builds = {{"mine", "kernel", {}, Resources{255, 40, 24}}};
  EXPECT_THAT(with(9e7, 0).reading, HasSubstr("spills 64 bytes"));
}

TEST_F(Explaining, AFigureAboveACeilingIsFlaggedWithItsCause) {
  EXPECT_THAT(with(1e8, 0).reading, Not(HasSubstr("ABOVE")));
  EXPECT_THAT(with(1e8, 0, {}, 0.5).reading,
              HasSubstr("ABOVE THE CEILING: its last writes are still in L2"));
  EXPECT_THAT(with(3e8, 0, {}, 0.5).reading, HasSubstr("ABOVE THE CEILING: work.bytes"));
  EXPECT_THAT(with(1, 2e10).reading, HasSubstr("ABOVE THE CEILING: work.flops"));
  card.cache = "warm";
  EXPECT_THAT(with(3e8, 0).reading, HasSubstr("ABOVE THE CEILING: a warm L2"));
}

class CountingTarget : public SyntheticTarget {
 public:
  CountingTarget()
      : SyntheticTarget([](std::int64_t, const Candidate& one) { return 10.0 + 5 * one.id; }) {}

  Counted count(std::span<const CountOrder> orders, const Strings& /*words*/) override {
    Counted counted{.problem = refusal};
    for (const CountOrder& order : orders) {
      for (const Candidate& one : order.candidates) {
        if (refusal.empty()) counted.counters.push_back({{"id", one.id}});
      }
    }
    return counted;
  }

  std::string refusal;
};

TEST(Examination, CountsFinalistsAndTheTopAndSurvivesARefusal) {
  Sweep sweep = synthetic_sweep(grid_kernel({5}), 2);
  sweep.kernel.baseline = {[](const Shape&, const DeviceFacts&) {
    return VariantName{"grid", {{"P0", std::int64_t{4}}}};
  }};
  CountingTarget target;
  Progress silent;
  Journal none;
  TimeLedger ledger;
  const Results timed = run_sweep(sweep, target, {}, {silent, none, ledger});

  Results counted = timed;
  EXPECT_TRUE(profile_results(counted, sweep.kernel, target, {{"all"}, 2}, silent));
  const ShapeResult& shape = counted.shapes[1];
  EXPECT_EQ(shape.winner->counters.at("id"), 0);
  EXPECT_EQ(shape.baseline->counters.at("id"), 4);
  EXPECT_EQ(shape.variants[1].counters.at("id"), 1);
  EXPECT_TRUE(shape.variants[2].counters.empty());

  Results refused = timed;
  target.refusal = "run as root";
  EXPECT_FALSE(profile_results(refused, sweep.kernel, target, {{"all"}}, silent));
  EXPECT_THAT(refused.shapes[1].warnings, ElementsAre("no counters: run as root"));
  EXPECT_EQ(refused.shapes[1].winner->samples, timed.shapes[1].winner->samples);
}

}  // namespace
}  // namespace ksweep::test
