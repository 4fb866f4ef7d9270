#include "results/write_results.hpp"
#include "support/planted.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

const std::string hostile = "</script><img src=x onerror=alert(1)> & \"|*x*\" @you";

class Reporting : public testing::Test {
 protected:
  static Results wide_results(double scale = 1, std::int64_t variants = 2000) {
    Results results = planted_results(
        grid_of({{"n", {1, 4, 16, 64}}, {"layout", {"nt", hostile}}}), variants,
        [&](const Bindings& shape, std::int64_t v) -> Planted {
          if (v == 7) return Status::compile_error;
          return scale * (axis(shape, "n") + 0.01 * ((v * 37 + axis(shape, "n") * 11) % 2000));
        });
    results.kernel = hostile;
    for (ShapeResult& shape : results.shapes) {
      shape.variants[7].outcome.detail = hostile + "\n\x1b[31m \xE2\x82";
      shape.work_bytes = shape.work_flops = 1e6;
      shape.winner->counters = {{"dram_bytes_read", 123456}};
    }
    return results;
  }

  Strings pictures() const {
    Strings names;
    for (const auto& file : fs::directory_iterator(box.path("site"))) {
      if (file.path().extension() == ".svg") names.push_back(file.path().stem().string().substr(2));
    }
    return names;
  }

  Sandbox box;
};

TEST_F(Reporting, HasEveryPartAndKeepsTextAsText) {
  box.write("a.json", results_text(wide_results()));
  ASSERT_EQ(box.ksweep({"report", "a.json", "-o", "site"}).code, 0);
  EXPECT_THAT(pictures(),
              testing::IsSupersetOf({"time_n", "time_n_2", "winner_map", "pick_map", "regret_map",
                                     "heat_map", "parameter_V", "roofline"}));
  EXPECT_THAT(box.read("site/index.html"),
              AllOf(HasSubstr("Dispatch rules"), HasSubstr("123456"), HasSubstr("compile_error"),
                    HasSubstr("Provenance"), Not(HasSubstr("<img")), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(box.read("site/summary.md"),
              AllOf(HasSubstr(R"("\|\*x\*" @&#8203;you)"), Not(HasSubstr("<img"))));
}

TEST_F(Reporting, OpensWithGainRegretAndFailures) {
  Results results = wide_results(1, 10);
  for (ShapeResult& shape : results.shapes) {
    shape.baseline = shape.winner;
    shape.baseline->time.median *= 1.25;
  }
  box.write("a.json", results_text(results));
  ASSERT_EQ(box.ksweep({"report", "a.json", "-o", "site"}).code, 0);
  const std::string page = box.read("site/index.html");
  const std::string summary = box.read("site/summary.md");
  for (const std::string& opening :
       {page.substr(0, page.find("<h2 id=")), summary.substr(0, summary.find("\n## "))}) {
    EXPECT_THAT(opening,
                AllOf(HasSubstr("Gain over the baseline: 1.25x"),
                      HasSubstr("Regret of the default table, at 8 shapes that it was fitted to"),
                      HasSubstr("Failures: compile_error in 1 variant")));
  }
}

TEST_F(Reporting, ATableIsMappedAndJudgedByOtherResults) {
  const auto timed_at = [&](const std::vector<Value>& sizes, double at_size_3) {
    return results_text(planted_results(grid_of({{"m", sizes}, {"n", sizes}}), 2,
                                        [&](const Bindings& shape, std::int64_t v) -> Planted {
                                          if (v == 1) return 100.0;
                                          if (axis(shape, "m") == 5 && axis(shape, "n") == 5)
                                            return Status::wrong;
                                          return axis(shape, "m") == 3 ? at_size_3 : 50.0;
                                        }));
  };
  box.write("a.json", timed_at({2, 4, 8}, 0));
  box.write("b.json", timed_at({3, 4, 5}, 150));
  ASSERT_EQ(box.ksweep({"export", "a.json", "-o", "t.json"}).code, 0);
  ASSERT_EQ(box.ksweep({"report", "t.json", "-o", "site"}).code, 0);
  EXPECT_THAT(pictures(), testing::UnorderedElementsAre("winner_map", "pick_map", "regret_map"));
  ASSERT_EQ(box.ksweep({"report", "b.json", "t.json", "-o", "site"}).code, 0);
  EXPECT_THAT(box.read("site/summary.md"),
              AllOf(HasSubstr("Regret of t.json, at 9 shapes, 8 unseen: 1 of 9 picks FAILS"),
                    HasSubstr("mean regret 18.75%"), HasSubstr("worst 50.00%")));
  EXPECT_THAT(box.read("site/1_regret_map.svg"),
              AllOf(HasSubstr("m=3 n=4: regret 50.0%"), HasSubstr("m=5 n=5: fails")));
}

TEST_F(Reporting, ThousandsOfScatteredShapesGiveSmallPicturesThatHideNoLoss) {
  std::mt19937 random(6);
  std::set<std::pair<std::int64_t, std::int64_t>> sizes;
  while (sizes.size() < 2000) sizes.emplace(1 + random() % 2048, 64 * (1 + random() % 1024));
  std::vector<Bindings> shapes;
  for (const auto& [m, n] : sizes) shapes.push_back({{"m", m}, {"n", n}});
  Results results = planted_results(shapes, 3, [](const Bindings& shape, std::int64_t v) {
    return v == axis(shape, "m") / 700 ? 10.0 : 20.0;
  });
  results.ranges = {{shapes[0], {{0, 1, 2048}, {1, 64, 65536, 64}}}};
  results.validation = Validation();
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    ShapeResult& shape = results.shapes[i];
    shape.held_out = i % 2 == 0;
    if (shape.held_out) {
      results.validation->shapes.push_back({shape.shape, shape.winner->name, i == 1800 ? 0.77 : 0});
    } else {
      std::erase_if(shape.variants, [](const VariantResult& one) { return one.time->median > 10; });
    }
  }
  box.write("a.json", results_text(results));
  ASSERT_EQ(box.ksweep({"report", "a.json", "-o", "site"}).code, 0);
  EXPECT_THAT(pictures(),
              testing::UnorderedElementsAre("winner_map", "pick_map", "regret_map", "time_m",
                                            "time_n", "heat_map", "parameter_V"));
  EXPECT_THAT(box.read("site/1_regret_map.svg"), HasSubstr("regret 77.0%"));
  EXPECT_THAT(box.read("site/summary.md"), HasSubstr("at 1000 held-out shapes"));
  EXPECT_LT(box.read("site/index.html").size(), 2 << 20);
  EXPECT_LT(box.read("site/summary.md").size(), 20'000);
}

TEST_F(Reporting, TwoPointsMakeNoPlot) {
  box.write("a.json",
            results_text(planted_results(grid_of({{"n", {1, 2}}}), 2, [](auto&, std::int64_t v) {
              return 2.0 + static_cast<double>(v);
            })));
  box.ksweep({"compare", "a.json", "a.json", "-o", "change.json"});
  ASSERT_EQ(box.ksweep({"report", "a.json", "change.json", "-o", "site"}).code, 0);
  EXPECT_THAT(pictures(), ElementsAre("heat_map"));
  EXPECT_THAT(box.read("site/index.html"), HasSubstr("1.500×"));
}

TEST_F(Reporting, WorksInChromiumWithNoErrorAndNoRequest) {
  const Strings peers = {"PYTHONPATH=" + project_file("build/peers").string()};
  const auto succeeds = [&](const Strings& command) {
    return run_command({command, box.path(), peers}, 60).ending.succeeded();
  };
  if (!succeeds({"chromium", "--version"}) ||
      !succeeds({"python3", "-c", "import playwright.sync_api"})) {
    GTEST_SKIP() << "no Chromium or Playwright";
  }
  box.write("a.json", results_text(wide_results()));
  box.write("b.json", results_text(wide_results(1.2)));
  box.ksweep({"compare", "a.json", "b.json", "-o", "change.json"});
  ASSERT_EQ(
      box.ksweep({"report", "a.json", "change.json", project_file("results"), "-o", "site"}).code,
      0);
  const CommandResult checked =
      run_command({{"python3", project_file("tests/browser/check_page.py"), "site", hostile},
                   box.path(),
                   peers},
                  240);
  EXPECT_TRUE(checked.ending.succeeded()) << checked.output;
}

TEST_F(Reporting, ManyCommitsMakeAHistoryInOrderOfDate) {
  for (const int day : {1, 2, 3}) {
    Results results = wide_results(day, 10);
    results.provenance.date = fmt::format("2026-01-0{}T00:00:00Z", day);
    results.provenance.commit = std::string(40, static_cast<char>('0' + day));
    box.write(fmt::format("runs/{}.json", 9 - day), results_text(results));
  }
  box.write("runs/other.json", R"({"seconds": 3})");
  ASSERT_EQ(box.ksweep({"report", "runs", "-o", "site"}).code, 0);
  EXPECT_THAT(box.read("site/1_history.svg"),
              testing::ContainsRegex(">11111111<.*>22222222<.*>33333333<.*3\\.000×"));
  EXPECT_THAT(pictures(), testing::Contains("heat_map").Times(1));
}

TEST_F(Reporting, AnyResultsGiveAPageWithoutNonNumbers) {
  std::mt19937 random(41);
  std::vector<Results> all = {
      planted_results({{}}, 1, [](auto&, auto) { return 1.0; }),
      planted_results(grid_of({{"n", {0, -1}}}), 2, [](auto&, auto) { return Status::crash; })};
  while (all.size() < 20) all.push_back(random_results(random));
  for (const Results& results : all) {
    box.write("a.json", results_text(results));
    const Ran ran = box.ksweep({"report", "a.json", "-o", "site"});
    ASSERT_EQ(ran.code, 0) << ran.output;
    EXPECT_THAT(box.read("site/index.html"),
                Not(testing::ContainsRegex("[-\"( ML>](nan|inf)[\" )L<%]")));
  }
}

TEST_F(Reporting, AnyTextLeavesThePicturesWellFormed) {
  const std::string odd = "\xEF\xBF\xBF \xEF\xBF\xBE \xED\xA0\x80 \x01\x7F\xFF ]]> --> &#0; <";
  Results results =
      planted_results(grid_of({{"n", {1, 2}}, {"layout", {"nt", "tn", odd}}}), 3,
                      [](auto&, std::int64_t v) { return 1.0 + static_cast<double>(v); });
  results.kernel = odd;
  for (ShapeResult& shape : results.shapes) {
    shape.variants[1].name.parameters[0].value = odd;
    shape.variants[0].name.implementation = shape.variants[1].name.implementation =
        shape.variants[2].name.implementation = shape.winner->name.implementation = odd;
  }
  box.write("a.json", results_text(results));
  ASSERT_EQ(box.ksweep({"report", "a.json", "-o", "site"}).code, 0);
  ASSERT_THAT(pictures(), testing::IsSupersetOf({"time_layout", "heat_map", "parameter_V",
                                                 "winner_map", "pick_map"}));
  const CommandResult parsed = run_command(
      {{"python3", "-c",
        "import glob, xml.dom.minidom as xml; [xml.parse(name) for name in glob.glob('*.svg')]"},
       box.path("site")},
      60);
  EXPECT_TRUE(parsed.ending.succeeded()) << parsed.output;
}

TEST_F(Reporting, BadInputExits2AndWritesNothing) {
  box.write("empty/notes.txt", "");
  box.write("other.json", "{}");
  for (const char* input : {"empty", "other.json", "absent.json"}) {
    EXPECT_EQ(box.ksweep({"report", input, "-o", "site"}).code, 2) << input;
  }
  EXPECT_FALSE(fs::exists(box.path("site")));
}

}  // namespace
}  // namespace ksweep::test
