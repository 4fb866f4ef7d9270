#include "dispatch/explain.hpp"
#include "expr/parse.hpp"
#include "expr/print.hpp"
#include "support/planted.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

const std::vector<Bindings> doublings = grid_of({{"n", {1, 2, 4, 8, 16, 32, 64, 128}}});

std::vector<std::int64_t> picks_at(const Table& table, const std::vector<Value>& sizes) {
  std::vector<std::int64_t> picks;
  for (const Value& n : sizes) picks.push_back(picked(table, {{"n", n}}));
  return picks;
}

const VariantResult* result_of(const ShapeResult& shape, std::int64_t v) {
  return shape.find({"impl", {{"V", v}}});
}

// V0 is the faster up to n = 19.
Planted crossing(const Bindings& shape, std::int64_t v) {
  return v == 0 ? 10.0 + 2 * axis(shape, "n") : 29.5 + axis(shape, "n");
}

TEST(Fitting, PicksPassMeetTheBoundAndAreValidAtAnyShape) {
  std::mt19937 random(11);
  for (int trial = 0; trial < 150; ++trial) {
    const Results results = random_results(random);
    const double bound = 0.01 * static_cast<double>(random() % 6);
    const Table table = fit({results}, {.max_regret = bound}).table;
    std::set<std::int64_t> suspects;
    for (const ShapeResult& shape : results.shapes) {
      for (const VariantResult& one : shape.variants) {
        if (is_misbehaviour(one.outcome.status)) suspects.insert(axis(one.name.parameters, "V"));
      }
      const std::int64_t v = picked(table, shape.shape);
      ASSERT_EQ(v >= 0, shape.fastest() != nullptr) << trial << " " << describe(shape.shape);
      if (v < 0) continue;
      ASSERT_TRUE(result_of(shape, v) != nullptr && result_of(shape, v)->time) << trial;
      EXPECT_LE(result_of(shape, v)->time->median,
                shape.fastest()->time->median * (1 + bound) + 0.002)
          << trial;
    }
    for (int probe = 0; probe < 100; ++probe) {
      const Bindings shape = random_shape(random);
      const std::int64_t v = picked(table, shape);
      const auto is_it = [&](const ShapeResult& one) { return one.shape == shape; };
      if (v < 0 || std::any_of(results.shapes.begin(), results.shapes.end(), is_it)) continue;
      EXPECT_TRUE(is_allowed(results, shape, v) && !suspects.contains(v))
          << trial << " " << describe(shape);
    }
  }
}

TEST(Fitting, UsesTheFewestRulesAlongOneAxis) {
  std::mt19937 random(12);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<unsigned> good(31);
    for (unsigned& mask : good) mask = 1 + random() % 15;
    std::vector<std::size_t> fewest(31, 99);
    fewest[0] = 0;
    for (int end = 1; end <= 30; ++end) {
      unsigned common = 15;
      for (int start = end; start > 0 && (common &= good[start]) != 0; --start) {
        fewest[end] = std::min(fewest[end], fewest[start - 1] + 1);
      }
    }
    const auto times = [&](const Bindings& shape, std::int64_t v) {
      return (good[axis(shape, "n")] >> v & 1) != 0 ? 10.0 : 20.0;
    };
    EXPECT_EQ(fit({planted_results(grid_of({{"n", counting(1, 30)}}), 4, times)})
                  .table.devices[0]
                  .rules.size(),
              fewest[30]);
  }
}

TEST(Fitting, FindsPlantedCrossoversOnSmallAndLargeGrids) {
  std::mt19937 random(13);
  for (const std::int64_t side : {4, 7, 10, 45}) {
    const std::array<std::int64_t, 3> cuts = {1 + std::int64_t(random() % (side - 1)),
                                              1 + std::int64_t(random() % (side - 1)), side / 2};
    const auto best = [&](const Bindings& shape) {
      return shape[2].value == Value("odd") ? 3
             : axis(shape, "m") <= cuts[0]  ? 0
             : axis(shape, "n") <= cuts[1]  ? 1
                                            : 2;
    };
    const auto shapes = grid_of(
        {{"m", counting(1, side)}, {"n", counting(1, side)}, {"layout", {"a", "odd", "z"}}});
    const Table table =
        fit({planted_results(shapes, 5, [&](const Bindings& shape, std::int64_t v) {
          return (v == best(shape) ? 10 : 11) + 0.001 * static_cast<double>(random() % 100);
        })}).table;
    EXPECT_EQ(table.devices[0].rules.size(), 4) << side;
    for (const Bindings& shape : shapes) ASSERT_EQ(picked(table, shape), best(shape));
  }
}

TEST(Fitting, PutsAThresholdWhereTheTimesCross) {
  EXPECT_THAT(
      picks_at(fit({planted_results(doublings, 2, crossing)}).table, {-5, 16, 18, 22, 32, 9999}),
      ElementsAre(0, 0, 0, 1, 1, 1));
}

TEST(Fitting, PureNoiseGivesOneRuleAndTheSamePickEachTime) {
  std::mt19937 random(14);
  std::normal_distribution<double> noise(100, 0.2);
  for (int trial = 0; trial < 30; ++trial) {
    const Table table =
        fit({planted_results(doublings, 10, [&](auto&, auto) { return noise(random); })}).table;
    EXPECT_EQ(table.devices[0].rules.size(), 1);
    EXPECT_EQ(picked(table, {{"n", 3}}), 0);
  }
}

TEST(Fitting, OnlyFullySampledTiesGoPastTheBound) {
  for (const std::size_t samples : {8, 256}) {
    Results results = planted_results(doublings, 2, [](const Bindings& shape, std::int64_t v) {
      return (axis(shape, "n") < 10) == (v == 0) ? 100.0 : 104.0;
    });
    for (ShapeResult& shape : results.shapes) {
      for (VariantResult& one : shape.variants)
        one.time = {one.time->median, one.time->median - 4, one.time->median + 4, samples};
    }
    EXPECT_EQ(fit({results}).table.devices[0].rules.size(), samples == 8 ? 2 : 1);
  }
}

TEST(Fitting, IgnoresTheWinnersSecondTiming) {
  Results results = planted_results(doublings, 2, [](const Bindings& shape, std::int64_t v) {
    return (axis(shape, "n") < 10) == (v == 0) ? 100.0 : 101.0;
  });
  for (ShapeResult& shape : results.shapes) shape.winner->time = {80, 80, 80, 25};
  const Fitted fitted = fit({results});
  EXPECT_THAT(explain(fitted), AllOf(HasSubstr("1 rule "), HasSubstr("worst 1.00%")));
}

TEST(Fitting, AKeptPickHoldsUntilItIsClearlyBeaten) {
  const Table first = fit({planted_results(doublings, 2, crossing)}).table;
  const auto again = [&](double lead) {
    const auto times = [&](const Bindings& shape, std::int64_t v) {
      return v < 2                    ? crossing(shape, v)
             : axis(shape, "n") < 100 ? std::get<double>(crossing(shape, 0)) * 0.99
                                      : 157.5 * (1 - lead);
    };
    return fit({planted_results(doublings, 3, times)}, {.keep = &first}).table;
  };
  EXPECT_EQ(picks_at(again(0.015), counting(0, 200)), picks_at(first, counting(0, 200)));
  EXPECT_EQ(picks_at(again(0.1), counting(0, 64)), picks_at(first, counting(0, 64)));
  EXPECT_EQ(picked(again(0.1), {{"n", 128}}), 2);
}

TEST(Fitting, MaxVariantsKeepsThoseThatLoseLeast) {
  std::mt19937 random(15);
  for (int trial = 0; trial < 30; ++trial) {
    const Results results = planted_results(
        doublings, 6, [&](auto&, auto) { return 10.0 + static_cast<double>(random() % 100); });
    const auto loss =
        [&](const std::function<std::vector<std::int64_t>(const ShapeResult&)>& choices) {
          double sum = 0;
          for (const ShapeResult& shape : results.shapes) {
            double least = 1e9;
            for (const std::int64_t v : choices(shape))
              least = std::min(least, result_of(shape, v)->time->median);
            sum += least / shape.fastest()->time->median;
          }
          return sum;
        };
    double least = 1e9;
    for (std::int64_t pair = 0; pair < 36; ++pair)
      least = std::min(least, loss([&](auto&) { return std::vector{pair / 6, pair % 6}; }));
    const Table table = fit({results}, {.max_regret = 0, .max_variants = 2}).table;
    EXPECT_LE(table.devices[0].variants.size(), 2);
    EXPECT_NEAR(loss([&](auto& shape) { return std::vector{picked(table, shape.shape)}; }), least,
                1e-6);
  }
}

TEST(Fitting, FallbacksCoverWhatTheBestCannotAndTheRestIsAGap) {
  const auto wider_is_faster = [](const Bindings& /*shape*/, std::int64_t v) { return 20.0 - v; };
  const Fitted fitted = fit(
      {planted_results(grid_of({{"n", {64, 128}}}), 3, wider_is_faster, {"n % (2 << V) == 0"})});
  EXPECT_THAT(picks_at(fitted.table, {8, 12, 6, 7}), ElementsAre(2, 1, 0, -1));
  EXPECT_THAT(explain(fitted),
              HasSubstr("Gap: no valid variant unless n % 8 == 0 or n % 4 == 0 or n % 2 == 0"));
}

TEST(Fitting, AGapOfAllButTheExactRulesNamesNoRule) {
  const auto by_turns = [](const Bindings& shape, std::int64_t v) {
    return axis(shape, "n") / 2 % 2 == v ? 10.0 : 11.0 + static_cast<double>(v);
  };
  const std::string words = explain(fit(
      {planted_results(grid_of({{"n", {2, 4, 6, 8, 10, 12, 14}}}), 2, by_turns, {"n % 2 == 0"})}));
  EXPECT_THAT(words, HasSubstr("exactly n = 2:"));
  EXPECT_THAT(words, HasSubstr("Gap: no valid variant unless n % 2 == 0"));
}

TEST(Fitting, ATypeMeasuredAtFewSizesGetsItsOwnKernelAtTheOthers) {
  // V0 takes any type. V1 and V2 take only "wide", and V3 only "narrow".
  const auto times = [](const Bindings& shape, std::int64_t v) -> Planted {
    const auto n = static_cast<double>(axis(shape, "n"));
    return v == 0 ? 2 + 4 * n : v == 2 ? 300 + n / 4 : 20 + n;
  };
  std::mt19937 random(19);
  for (int trial = 0; trial < 20; ++trial) {
    const std::int64_t seen = std::int64_t{16} << random() % 10;
    std::vector<Bindings> shapes = grid_of({{"n", {1, 32, 64, 4096, 8192}}, {"type", {"wide"}}});
    shapes.push_back(grid_of({{"n", {seen}}, {"type", {"narrow"}}})[0]);
    const Table table =
        fit({planted_results(shapes, 4, times, {"V == 0 || (V <= 2) == (type == 'wide')"})}).table;
    for (const std::int64_t n : {40, 300, 6000})
      EXPECT_EQ(picked(table, {{"n", n}, {"type", "narrow"}}), 3) << seen << " " << n;
  }
}

TEST(Fitting, ARareTypeGetsItsOwnKernelHoweverManyShapesTheOtherTypesHave) {
  // V0 takes any type. V1 and V2 take only "wide", V3 only "narrow", and V4 only "usual".
  const auto times = [](const Bindings& shape, std::int64_t v) -> Planted {
    const auto n = static_cast<double>(axis(shape, "n"));
    return v == 0 ? 2 + 4 * n : v == 2 ? 9000 + n / 4 : 20 + n;
  };
  std::vector<Bindings> shapes = grid_of({{"n", {64, 4096, 100000, 200000}}, {"type", {"wide"}}});
  for (std::int64_t n = 100; n < 3000; ++n) shapes.push_back({{"n", n}, {"type", "usual"}});
  shapes.push_back({{"n", 700}, {"type", "narrow"}});
  const Strings require = {"V == 0 || type == (V <= 2 ? 'wide' : V == 3 ? 'narrow' : 'usual')"};
  const Table table = fit({planted_results(shapes, 5, times, require)}).table;
  for (const std::int64_t n : {300, 6000, 150000})
    EXPECT_EQ(picked(table, {{"n", n}, {"type", "narrow"}}), 3) << n;
}

TEST(Fitting, EachRuleTakesItsFallbackFromTheSizesNextToIt) {
  // V0 takes any type, and is the best at n = 1. V4 is the one kernel for "narrow" alone.
  const auto times = [](const Bindings& shape, std::int64_t v) -> Planted {
    const std::int64_t n = axis(shape, "n");
    if (v == 0) return 1.0 + static_cast<double>(n);
    return v == 4 ? 9.0 : n == 1 ? 9.0 : (n < 4 ? 1 : n < 1000 ? 2 : 3) == v ? 2.0 : 5000.0;
  };
  std::vector<Bindings> shapes = grid_of({{"n", {1, 3, 100, 500, 4000}}, {"type", {"wide"}}});
  for (Bindings& shape : grid_of({{"n", {1, 100}}, {"type", {"narrow"}}})) shapes.push_back(shape);
  const Table table =
      fit({planted_results(shapes, 5, times, {"V == 0 || (V <= 3) == (type == 'wide')"})}).table;
  EXPECT_EQ(picked(table, {{"n", 3}, {"type", "narrow"}}), 0);
  EXPECT_EQ(picked(table, {{"n", 4000}, {"type", "narrow"}}), 4);
}

TEST(Fitting, WordsTellASharedRequirementOnceAndCountFurtherFallbacks) {
  const auto wider_is_faster = [](const Bindings& /*shape*/, std::int64_t v) { return 20.0 - v; };
  const Fitted fitted = fit({planted_results(grid_of({{"n", {64, 128}}}), 4, wider_is_faster,
                                             {"n < 999", "n % (2 << V) == 0"})});
  EXPECT_THAT(picks_in_words(fitted.table.devices[0].rules[0], fitted.table.devices[0]),
              ElementsAre("impl V=3, if n % 16 == 0", "else impl V=2, if n % 8 == 0",
                          "else one of 2 more"));
  EXPECT_THAT(explain(fitted), HasSubstr("unless n < 999 && (n % 16 == 0 or n % 8 == 0 or"));
}

TEST(Fitting, AHeavyShapeOffTheGridDoesNotMoveAThreshold) {
  const auto scaled = [](const Bindings& shape, std::int64_t v) -> Planted {
    return axis(shape, "heads") * (v == 0 ? 10.0 + 2 * axis(shape, "n") : 60.0 + axis(shape, "n"));
  };
  std::vector<Bindings> shapes = grid_of({{"n", {2, 98}}, {"heads", {1}}});
  shapes.push_back(grid_of({{"n", {98}}, {"heads", {64}}})[0]);
  const Table table = fit({planted_results(shapes, 2, scaled)}).table;
  EXPECT_EQ(picked(table, {{"n", 50}, {"heads", 1}}), 0);
  EXPECT_EQ(picked(table, {{"n", 51}, {"heads", 1}}), 1);
}

TEST(Fitting, AShapeOffTheGridDoesNotLendItsPickToRowsWhereThatIsSlow) {
  std::mt19937 random(14);
  for (int trial = 0; trial < 50; ++trial) {
    const std::int64_t odd_m = 11 + random() % 89;
    const std::int64_t odd_n = 11 + random() % 89;
    const auto times = [&](const Bindings& shape, std::int64_t v) -> Planted {
      const std::int64_t m = axis(shape, "m");
      return v == (m == 10 ? 0 : m == 100 ? 1 : 2) ? 10.0 : v == 2 ? 40.0 : 15.0;
    };
    std::vector<Bindings> shapes = grid_of({{"m", {10, 100}}, {"n", {1, 10, 100}}});
    shapes.push_back(grid_of({{"m", {odd_m}}, {"n", {odd_n}}})[0]);
    const Table table = fit({planted_results(shapes, 3, times)}).table;
    ASSERT_EQ(table.devices[0].shapes.size(), shapes.size());
    EXPECT_EQ(picked(table, shapes.back()), 2);
    for (const Bindings& shape : grid_of({{"m", counting(10, 100)}, {"n", {1, 10, 100}}}))
      ASSERT_LT(picked(table, shape), 2) << odd_m << " " << odd_n << " " << describe(shape);
  }
}

TEST(Fitting, AVariantThatWasWrongOnAnyDeviceIsPickedOnlyWhereItPassed) {
  const Results here =
      planted_results(doublings, 2, [](auto&, std::int64_t v) { return 20.0 - 10 * v; });
  Results there = planted_results(
      doublings, 2, [](auto&, std::int64_t v) { return v == 1 ? Planted(Status::wrong) : 20.0; });
  there.environment.device = "Other";
  EXPECT_THAT(picks_at(fit({here, there}).table, {4, 5, 8, 999}), ElementsAre(1, 0, 1, 0));
}

TEST(Fitting, ARangeEndsAtTheLastShapeWhereItsPickStillLaunched) {
  const auto times = [](const Bindings& shape, std::int64_t v) {
    return v == 0 && axis(shape, "n") > 40 ? Planted(Status::launch_error) : 10.0 + 10 * v;
  };
  EXPECT_THAT(picks_at(fit({planted_results(doublings, 2, times)}).table, {32, 33}),
              ElementsAre(0, 1));
}

TEST(Fitting, StrictLeavesOutOwnTolerances) {
  Results results = planted_results(doublings, 2, crossing);
  results.implementations[0].own_tolerance = {{"y", {{"rel", 0.1}}}};
  EXPECT_THAT(explain(fit({results})), HasSubstr("(own tolerance)"));
  EXPECT_EQ(picked(fit({results}, {.strict = true}).table, {{"n", 1}}), -1);
}

void set_baseline(Results& results, const std::function<std::int64_t(const Bindings&)>& choose) {
  for (ShapeResult& shape : results.shapes) {
    const VariantResult* own = result_of(shape, choose(shape.shape));
    shape.baseline = Finalist{own->name, *own->time};
  }
}

TEST(Fitting, KeepsTheBaselinesPickUnlessItIsBeatenBeyondNoise) {
  Results results = planted_results(doublings, 3, [](const Bindings& shape, std::int64_t v) {
    return v == 0 ? (axis(shape, "n") > 32 ? 97.0 : 100.0) : 100.1;
  });
  set_baseline(results, [](const Bindings& shape) { return axis(shape, "n") < 8 ? 1 : 2; });
  const Fitted fitted = fit({results});
  EXPECT_THAT(picks_at(fitted.table, {1, 4, 8, 32, 64, 128}), ElementsAre(1, 1, 2, 2, 0, 0));
  EXPECT_THAT(explain(fitted),
              HasSubstr("Gain over the baseline: 1.008x; its pick is kept at 6 of 8 shapes"));
}

TEST(Fitting, APickIsNeverSaidNotToWin) {
  Results results = planted_results(doublings, 3, [](auto&, std::int64_t v) {
    return v == 0 ? 100.2 : v == 1 ? 100.0 : 200.0;
  });
  results.implementations = {{"a"}, {"b"}, {"c"}};
  for (ShapeResult& shape : results.shapes) {
    for (std::size_t v = 0; v < 3; ++v)
      shape.variants[v].name.implementation = results.implementations[v].name;
  }
  EXPECT_THAT(fit({results}).findings[0].never_win, ElementsAre("c"));
}

TEST(Fitting, RulesThatFollowNoiseGiveWayToTheBestSingleVariantBetweenShapes) {
  std::mt19937 random(16);
  std::vector<Value> sizes;
  while (sizes.size() < 40) sizes.emplace_back(100 * std::ssize(sizes) + 100);
  const Results results = planted_results(grid_of({{"n", sizes}}), 6, [&](auto&, std::int64_t v) {
    return v == 3 ? 100.0 : 94.0 + static_cast<double>(random() % 40);
  });
  const Table table = fit({results}).table;
  for (const ShapeResult& shape : results.shapes) {
    EXPECT_LE(result_of(shape, picked(table, shape.shape))->time->median,
              1.02 * shape.fastest()->time->median);
    EXPECT_EQ(picked(table, {{"n", axis(shape.shape, "n") + 1}}), 3);
  }
  const ExpectedRegret expected = table.devices[0].expected.value();
  EXPECT_GT(expected.mean, 0);
  EXPECT_DOUBLE_EQ(expected.mean, expected.single_variant_mean);
}

TEST(Fitting, HoldsOnlyFallbacksThatSomeShapeReaches) {
  std::mt19937 random(17);
  const Strings conditions = {"n % 4 == 0 && n <= 64 << V", "n % (2 << V) == 0 || n < 10 * V",
                              "n * 4 <= 1000 + 4 * V", "n >= 40 - 9 * V && n % (V + 1) == 0",
                              "ceil_div(n, V + 2) <= 70"};
  for (int trial = 0; trial < 40; ++trial) {
    const Results results =
        planted_results(grid_of({{"n", {24, 48, 120}}}), 4,
                        [&](auto&, auto) { return 10.0 + static_cast<double>(random() % 9); },
                        {conditions[trial % conditions.size()]});
    const DeviceTable table = fit({results}).table.devices[0];
    std::set<std::size_t> reached;
    for (std::int64_t n = 1; n <= 600; ++n) {
      const auto pick = table.select({{"n", n}});
      if (pick) reached.insert(*pick);
      const auto allows = [&](std::int64_t v) { return is_allowed(results, {{"n", n}}, v); };
      ASSERT_EQ(pick.has_value(), allows(0) || allows(1) || allows(2) || allows(3))
          << trial << " " << n;
    }
    EXPECT_EQ(reached.size(), table.variants.size()) << trial;
  }
}

TEST(Fitting, PicksStayWithinTheLimitsOfALaunch) {
  const auto table_for = [](const LaunchText& launch) {
    Results results = planted_results(doublings, 2, [](auto&, auto v) { return 10.0 + 10 * v; });
    results.environment.facts = {{"device.max_smem", 50'000}};
    results.implementations[0].launches = {launch};
    for (ShapeResult& shape : results.shapes)
      shape.variants[0].builds = {{"impl", "k", {}, Resources{128, 0, 0, 0, 2000}}};
    return fit({results}).table;
  };
  const auto expect_edge = [&](const LaunchText& launch, std::int64_t last) {
    EXPECT_THAT(picks_at(table_for(launch), {last, last + 1}), ElementsAre(0, 1)) << last;
  };
  const std::string size = "V == 0 ? n : 1";
  expect_edge({"k", {"1", size}, {"32"}}, 65535);
  expect_edge({"k", {"1", "1", size}, {"32"}}, 65535);
  expect_edge({"k", {"1"}, {size}}, 512);  // By its registers.
  expect_edge({"k", {"1"}, {"1", "1", "V == 0 ? ceil_div(n, 2) : 1"}}, 128);
  expect_edge({"k", {"1"}, {"32"}, {}, size}, 48'000);
  expect_edge({"k", {"V == 0 ? 500 / n : 1"}, {"32"}}, 500);
  // No memory holds a shape with so many blocks, so no fallback is compiled for one.
  EXPECT_THAT(picks_at(table_for({"k", {size}, {"32"}}), {INT32_MAX, std::int64_t{INT32_MAX} + 1}),
              ElementsAre(0, -1));
}

std::vector<Value> many_names(int count) {
  std::vector<Value> names;
  for (int i = 0; i < count; ++i) names.emplace_back(fmt::format("name{}", i));
  return names;
}

TEST(ManyStrings, GetRightPicksFromATableThatGrowsWithThem) {
  std::mt19937 random(9);
  for (const auto& axes : std::vector<std::vector<std::pair<std::string, std::vector<Value>>>>{
           {{"model", many_names(600)}},
           {{"m", {1, 64}}, {"model", many_names(300)}},
           {{"model", many_names(40)}, {"layer", many_names(40)}}}) {
    std::vector<Bindings> shapes = grid_of(axes);
    std::erase_if(shapes, [&](const Bindings&) { return random() % 8 == 0; });
    const Results results = planted_results(shapes, 4, [&](auto&, auto) {
      return random() % 3 == 0 ? Planted(Status::launch_error)
                               : 10.0 + static_cast<double>(random() % 10);
    });
    const Table table = fit({results}).table;
    for (const ShapeResult& shape : results.shapes) {
      const std::int64_t pick = picked(table, shape.shape);
      ASSERT_EQ(pick >= 0, shape.winner.has_value()) << describe(shape.shape);
      if (pick < 0) continue;
      EXPECT_EQ(shape.variants[pick].time.value().median, shape.winner->time.median);
    }
    std::size_t strings = 0;
    for (const Rule& rule : table.devices[0].rules) {
      for (const auto& test : rule.when) strings += 1 + test.second.is_not.size();
    }
    EXPECT_LT(strings, 3 * shapes.size());
    EXPECT_EQ(fit({results}, {.keep = &table}).findings[0].changed_picks, 0);
  }
}

TEST(ManyStrings, ThatAgreeShareTheirRules) {
  const Table table =
      fit({planted_results(grid_of({{"model", many_names(500)}, {"m", {1, 8, 64}}}), 3,
                           [](const Bindings& shape, std::int64_t v) {
                             const bool is_odd = shape[0].value == Value("name400");
                             return v == (is_odd ? 2 : axis(shape, "m") / 64) ? 10.0 : 20.0;
                           })})
          .table;
  EXPECT_EQ(table.devices[0].rules.size(), 3);
  EXPECT_EQ(picked(table, {{"model", "name400"}, {"m", 64}}), 2);
  EXPECT_EQ(picked(table, {{"model", "unseen"}, {"m", 64}}), 1);
}

TEST(Specialising, LeavesOnlyWhatDependsOnTheShape) {
  const auto rest = [](const char* text) {
    return to_text(specialise(parse_expression(text), {{"V", 4}}));
  };
  EXPECT_EQ(rest("V > 2 && n % (V * 2) == 0"), "n % 8 == 0");
  EXPECT_EQ(rest("V == 4 || n > 1"), "true");
  EXPECT_EQ(rest("batch * ceil_div(n, V) % (V - 3) == 0"), "true");
  EXPECT_EQ(rest("batch / n % (V - 3) == 0"), "batch / n % 1 == 0");
  EXPECT_EQ(rest("n > 0 ? 1 : 1 / (V - 4)"), "n > 0 ? 1 : 1 / 0");
  const auto follows = [](const char* a, const char* b) {
    return implies(parse_expression(a), parse_expression(b));
  };
  EXPECT_TRUE(follows("n % 8 == 0", "n % 4 == 0") && follows("n <= 3", "n <= 4") &&
              follows("3 > n", "4 > n"));
  EXPECT_FALSE(follows("n % 4 == 0", "n % 8 == 0") || follows("n >= 3", "n >= 4") ||
               follows("m <= 3", "n <= 4"));
}

}  // namespace
}  // namespace ksweep::test
