#include "search/search.hpp"
#include "space/draws.hpp"

namespace ksweep {
namespace {

class RandomSearch : public Search {
 public:
  RandomSearch(const Space& space, Constraints& constraints, std::uint64_t seed)
      : draws_(space, constraints, {0, space.size()}, seed) {}

  std::vector<VariantId> propose(std::size_t count) override {
    std::vector<VariantId> proposed;
    while (proposed.size() < count) {
      const auto id = draws_.next();
      if (!id) break;
      if (claim(*id)) proposed.push_back(*id);
    }
    return proposed;
  }

  void observe(VariantId /*id*/, std::optional<double> /*time_us*/) override {}

 private:
  RandomDraws draws_;
};

}  // namespace

std::unique_ptr<Search> make_random_search(const Space& space, Constraints& constraints,
                                           std::uint64_t seed) {
  return std::make_unique<RandomSearch>(space, constraints, seed);
}

}  // namespace ksweep
