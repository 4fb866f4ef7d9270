// Which variants get tried: random draws, the model, and the shapes that share winners.

#include "search/search.hpp"

#include <set>

#include "space/draws.hpp"
#include "space/neighbours.hpp"
#include "support/sandbox.hpp"
#include "support/synthetic.hpp"

namespace ksweep::test {
namespace {

std::vector<VariantId> draw(const Kernel& kernel, std::size_t most, std::uint64_t seed) {
  const Space space(kernel);
  Constraints constraints(space, {});
  RandomDraws draws(space, constraints, {0, space.size()}, seed);
  std::vector<VariantId> drawn;
  while (drawn.size() < most) {
    const auto id = draws.next();
    if (!id) break;
    EXPECT_TRUE(constraints.allows(*id));
    drawn.push_back(*id);
  }
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()).size(), drawn.size());
  return drawn;
}

TEST(RandomDraws, GiveEveryAllowedVariantOnce) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const Kernel kernel =
        grid_kernel({1 + random() % 9, 1 + random() % 30}, {"(P0 + P1) % 3 != 1"});
    const Space space(kernel);
    EXPECT_THAT(draw(kernel, 1000, trial),
                testing::UnorderedElementsAreArray(Constraints(space, {}).enumerate()));
  }
}

TEST(RandomDraws, AreUniformAndRepeatWithTheirSeed) {
  const Kernel kernel = grid_kernel({10});
  std::array<int, 10> firsts = {};
  for (int seed = 0; seed < 5000; ++seed) ++firsts.at(draw(kernel, 1, seed)[0]);
  EXPECT_THAT(firsts, testing::Each(AllOf(testing::Gt(400), testing::Lt(600))));
  EXPECT_EQ(draw(kernel, 10, 7), draw(kernel, 10, 7));
  EXPECT_NE(draw(kernel, 10, 7), draw(kernel, 10, 8));
}

TEST(RandomDraws, FindTheFewAllowedAmongABillion) {
  const Kernel kernel =
      grid_kernel({100, 100, 100, 100, 10}, {"P0 == 7", "P1 == P0 + 1", "P2 == 3", "P3 == P2"});
  EXPECT_EQ(draw(kernel, 5, 0).size(), 5);
}

// The least time that a search of `budget` variants meets.
double best_found(Search& search, const Space& space, std::size_t budget) {
  double best = std::numeric_limits<double>::infinity();
  std::set<VariantId> tried;
  while (tried.size() < budget) {
    for (const VariantId id : search.propose(5)) {
      EXPECT_TRUE(tried.insert(id).second);
      const Coordinates at = space.coordinates(id);
      double time = 10;
      for (std::size_t i = 0; i < 4; ++i)
        time += std::pow(static_cast<double>(at[i]) - 2.0 * i - 1, 2) / 4;
      const bool fails = at[4] == 0;
      search.observe(id, fails ? std::nullopt : std::optional(time));
      if (!fails) best = std::min(best, time);
    }
  }
  return best;
}

TEST(ModelSearch, ComesFarCloserToTheOptimumThanChance) {
  const Kernel kernel = grid_kernel({10, 10, 10, 10, 3, 10, 10}, {"P5 <= P6"});
  const Space space(kernel);
  Constraints constraints(space, {});
  double model_gap = 0;
  double random_gap = 0;
  for (int seed = 0; seed < 5; ++seed) {
    model_gap += best_found(*make_model_search(space, constraints, 20, seed), space, 100) - 10;
    random_gap += best_found(*make_random_search(space, constraints, seed), space, 100) - 10;
  }
  EXPECT_LT(model_gap, random_gap / 4);
}

TEST(RelatedShapes, AreAllOthersNearestFirstWhileFew) {
  EXPECT_THAT(related_shapes({{{"n", 1}}, {{"n", 64}}, {{"n", 2}}, {{"n", 16}}})[3],
              ElementsAre(1, 2, 0));
}

TEST(RelatedShapes, AreTheNextAlongEachAxisPastFifty) {
  std::vector<Shape> shapes;
  for (std::int64_t i = 0; i < 64; ++i) shapes.push_back({{"m", i / 8}, {"n", i % 8}});
  shapes.push_back({{"m", 100}, {"n", 100}});
  const auto related = related_shapes(shapes);
  EXPECT_THAT(related[27], testing::UnorderedElementsAre(19, 26, 28, 35));
  EXPECT_THAT(related[64], ElementsAre(63));
}

}  // namespace
}  // namespace ksweep::test
