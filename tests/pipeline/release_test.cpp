// The two promises: what a release stored still opens, and what was written against it still works.

#include <regex>
#include <set>

#include "compare/comparison_json.hpp"
#include "dispatch/export/formats.hpp"
#include "results/read_results.hpp"
#include "results/write_results.hpp"
#include "support/digest.hpp"
#include "support/sandbox.hpp"
#include "trace/trace.hpp"

namespace ksweep::test {
namespace {

// Every key's path, with the items of a list sharing one.
std::set<std::string> keys_of(const Json& json) {
  std::set<std::string> keys;
  const Json flat = json.flatten();
  for (const auto& item : flat.items())
    keys.insert(std::regex_replace(item.key(), std::regex("/[0-9]+"), "/*"));
  return keys;
}

// The values of `old` that `now` lacks or has changed, as a JSON patch. `now` may have more.
Json losses(const Json& old, const Json& now) {
  Json lost = Json::array();
  for (const Json& change : Json::diff(old, now)) {
    if (change["op"] != "add") lost.push_back(change);
  }
  return lost;
}

class Release : public testing::Test {
 protected:
  Release() { fs::copy(project_file("tests/data/release/format-1"), box.path()); }

  Json stored(const std::string& name) const { return Json::parse(box.read(name)); }

  void expect_success(const Strings& command) const {
    const CommandResult result = run_command({command, box.path()}, 200);
    EXPECT_TRUE(result.ending.succeeded()) << result.output;
  }

  void run_callers() const {
    expect_success({"c++", "-std=c++17", "-Wall", "-Werror", "caller.cpp", "-o", "caller"});
    expect_success({"./caller"});
    expect_success({"python3", "caller.py", "table.py"});
  }

  Sandbox box;
};

TEST_F(Release, ItsResultsOpenWhole) {
  const Json again = Json::parse(results_text(read_results(box.path("results.json"))));
  EXPECT_EQ(losses(stored("results.json"), again), Json::array());
}

TEST_F(Release, ItsConfigRunsToTheSameStatusesAndKeys) {
  const Ran old = {0, "", stored("results.json")};
  const Ran ran = box.run_file("sweep.json", {"--samples", "5"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  for (std::size_t i = 0; i < 6; ++i) EXPECT_EQ(ran.statuses(i), old.statuses(i));
  EXPECT_THAT(keys_of(ran.results), testing::IsSupersetOf(keys_of(old.results)));
}

TEST_F(Release, ItsTableOpensWholeAndIsWhatItsResultsStillGive) {
  const Table table = read_table(box.path("table.json"));
  const DeviceTable& device = table.devices.at(0);
  const auto pick = [&](std::int64_t n) {
    return device.variants[device.select({{"n", n}, {"mode", "plain"}}).value()].name.text();
  };
  EXPECT_EQ(pick(8), "simple UNROLL=1");
  EXPECT_EQ(pick(100), "wide WIDTH=4");
  EXPECT_EQ(pick(256), "wide WIDTH=16");
  const Ran ran = box.ksweep({"export", "results.json", "--keep", "table.json", "-o", "out.json"});
  EXPECT_EQ(losses(stored("table.json"), ran.results), Json::array());
  EXPECT_THAT(ran.output, HasSubstr("warning: results.json holds no certified variants"));
}

TEST_F(Release, ItsCallersWorkWithItsGeneratedCodeAndWithTodays) {
  run_callers();
  for (const std::string name : {"table.hpp", "table.py"}) {
    fs::remove(box.path(name));
    ASSERT_EQ(box.ksweep({"export", "results.json", "-o", name}).code, 0);
  }
  run_callers();
}

TEST_F(Release, ItsComparisonOpensWhole) {
  const StoredFile file(box.path("comparison.json"), "a comparison");
  const Json again = Json::parse(comparison_json(read_comparison(file)));
  EXPECT_EQ(losses(stored("comparison.json"), again), Json::array());
  ASSERT_EQ(box.ksweep({"report", "comparison.json", "results.json", "-o", "report"}).code, 0);
  EXPECT_THAT(box.read("report/index.html"), AllOf(HasSubstr("slower"), HasSubstr("WIDTH=16")));
}

TEST_F(Release, ItsCheckKeepsItsKeys) {
  const Ran ran = box.ksweep({"check", "sweep.json", "-o", "out.json"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(keys_of(ran.results), testing::IsSupersetOf(keys_of(stored("check.json"))));
}

TEST_F(Release, ItsTraceKeepsItsKeys) {
  const Trace trace = {.kernels = {{.name = "kernel", .times_us = {1, 2}, .total_us = 3}},
                       .all_kernels_us = 3};
  EXPECT_THAT(keys_of(Json::parse(trace_json(trace, {}, "engine", 0))),
              testing::IsSupersetOf(keys_of(stored("trace.json"))));
}

TEST_F(Release, ItsJournalResumes) {
  // A journal belongs to one machine, so this one's device and compiler go into its header.
  box.run_file("sweep.json", {"--shape", "n=8", "--samples", "3"});
  const Environment here = read_results(box.path("out.json")).environment;
  Strings lines = split(box.read("stopped.json.journal"), '\n');
  Json header = Json::parse(lines[0].substr(lines[0].find('{')));
  header["device"] = digest_of(here.device + describe(here.facts));
  header["driver or compiler"] = digest_of(here.driver + here.compiler);
  lines[0] = digest_of(header.dump()) + " " + header.dump();
  box.write("out.json.journal", join(lines, "\n"));

  const Ran ran = box.run_file("sweep.json", {"--samples", "100", "--resume"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_EQ(ran.results["shapes"].size(), 6);
  for (const std::size_t i : {0, 1}) {
    const Json kept = Json::parse(lines[i + 1].substr(lines[i + 1].find('{')))["result"];
    EXPECT_EQ(losses(kept, ran.shape(i)), Json::array());
  }
}

}  // namespace
}  // namespace ksweep::test
