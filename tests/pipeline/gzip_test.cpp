// Outputs whose names end in .gz.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

TEST(Gzip, EveryCommandWritesItAndTheNextOneReadsIt) {
  const Sandbox box;
  box.use_script();
  Json sweep = doubling_sweep(box, 2);
  sweep["shapes"]["n"] = {4, 8};
  box.write("sweep.json", sweep.dump());
  const auto written_by = [&](Strings arguments, const std::string& file) {
    arguments.insert(arguments.end(), {"-o", file});
    const Ran ran = box.ksweep(arguments);
    EXPECT_EQ(ran.code, 0) << ran.output;
    return Json::parse(gunzipped(box.path(file)));
  };
  EXPECT_EQ(written_by({"run", "sweep.json", "--shard", "0/2"}, "a.json.gz")["shapes"].size(), 1);
  written_by({"run", "sweep.json", "--shard", "1/2"}, "b.json.gz");
  EXPECT_EQ(written_by({"merge", "a.json.gz", "b.json.gz"}, "kept/all.json.gz")["shapes"].size(),
            2);
  EXPECT_EQ(written_by({"compare", "kept/all.json.gz", "kept/all.json.gz"},
                       "kept/change.json.gz")["shapes"]
                .size(),
            2);
  EXPECT_EQ(written_by({"check", "sweep.json"}, "check.json.gz")["format"], 1);
  EXPECT_EQ(written_by({"export", "kept/all.json.gz"}, "table.json.gz")["kernel"], "test");
  EXPECT_EQ(box.ksweep({"run", "sweep.json", "--validate", "table.json.gz", "-o", "out.json"}).code,
            0);

  ASSERT_EQ(box.ksweep({"report", "kept", "-o", "report"}).code, 0);
  EXPECT_THAT(box.read("report/index.html"),
              AllOf(HasSubstr("MODE=0"), HasSubstr("Geometric mean of B/A")));
}

}  // namespace
}  // namespace ksweep::test
