#include "results/journal.hpp"

#include <random>

#include "results/read_results.hpp"
#include "results/write_results.hpp"
#include "support/error.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

ShapeResult shape_with_everything(std::int64_t n) {
  const VariantName name{"a \"b\"\n", {{"I", n}, {"F", 2.0}, {"B", true}, {"S", "x"}}};
  const Estimate time{2.5, 2.25, 2.75, 9};
  const Finalist finalist{name, time, {2.5, 2.25}, {{{1, 2, 3}, {4, 5, 6}, {2, 1, 1}, 7}}};
  return {
      .shape = {{"n", n}},
      .winner = finalist,
      .baseline = finalist,
      .variants = {{name, {}, time, 1, false, {{"a", "f<1>", {"M=1"}, Resources{1, 2, 3, 4, 5}}}},
                   {{"tie", {}}, {}, time, 0, true},
                   {{"bad", {}}, {Status::crash, "two\nlines"}}},
      .untried = 5'000'000'000,
      .work_bytes = 8,
      .work_flops = 16,
      .warnings = {"look"},
      .noise = Noise{1, 2, 3, {"thermal"}, 4, 5, 6, 0.5}};
}

TEST(ShapeRecords, ReadBackWhole) {
  for (const ShapeResult& shape : {shape_with_everything(3), ShapeResult{{{"n", 1}}, "too big"}}) {
    const std::string record = shape_record(shape);
    EXPECT_THAT(record, Not(HasSubstr("\n")));
    EXPECT_EQ(shape_record(read_shape_record(record)), record);
  }
  const ShapeResult shape = shape_with_everything(3);
  EXPECT_EQ(read_shape_record(shape_record(shape)).winner->name, shape.winner->name);
}

TEST(Journals, CutAnywhereLoseOnlyTheTornShapeAndGoOn) {
  const Sandbox box;
  const Journal::Identity identity = {{"config", "1"}};
  {
    Journal journal(box.path("out"), false);
    journal.open(identity);
    for (int n = 0; n < 4; ++n) journal.record(n, shape_with_everything(n), 0.032);
  }
  const std::string whole = box.read("out.journal");
  std::mt19937 random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const std::string cut = whole.substr(0, random() % whole.size());
    box.write("out.journal", cut);
    const auto kept = std::max<std::size_t>(std::count(cut.begin(), cut.end(), '\n'), 1) - 1;
    {
      Journal journal(box.path("out"), true);
      ASSERT_EQ(journal.open(identity).shapes.size(), kept);
      journal.record(9, shape_with_everything(9), 0.032);
    }
    ASSERT_EQ(Journal(box.path("out"), true).open(identity).shapes.size(), kept + 1);
  }

  std::string damaged = whole;
  damaged[damaged.find("thermal")] = 'T';
  box.write("out.journal", damaged);
  EXPECT_THAT(Journal(box.path("out"), true).open(identity).shapes,
              ElementsAre(testing::Key(1), testing::Key(2), testing::Key(3)));
  EXPECT_THROW(Journal(box.path("out"), true).open({{"config", "2"}}), InputError);
  EXPECT_EQ(box.read("out.journal"), damaged);
}

}  // namespace
}  // namespace ksweep::test
