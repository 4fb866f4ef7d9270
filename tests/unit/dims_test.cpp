#include "model/dims.hpp"

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

TEST(DimsProperty, MarksTheSamePlacesAsVisitingEveryElement) {
  std::mt19937 random(1);
  for (int turn = 0; turn < 2000; ++turn) {
    Dims dims;
    std::vector<std::int64_t> places = {0};
    for (auto axes = 1 + random() % 3; axes > 0; --axes) {
      const auto size = dims.sizes.emplace_back(1 + random() % 4);
      const auto stride = dims.strides.emplace_back(random() % 7);
      for (const std::int64_t place : std::vector(places)) {
        for (std::int64_t i = 1; i < size; ++i) places.push_back(place + i * stride);
      }
    }
    std::string marks(*std::max_element(places.begin(), places.end()) + 1, '\0');
    for (const std::int64_t place : places) marks[place] = 1;
    ASSERT_EQ(dims.occupied(marks.size()), marks) << turn;
    ASSERT_EQ(dims.is_dense(), marks == std::string(places.size(), '\1')) << turn;
  }
}

}  // namespace
}  // namespace ksweep::test
