// scripts/compare-pull-request, in clones as shallow as CI services make them.

#include "support/repository.hpp"

namespace ksweep::test {
namespace {

class PullRequest : public InRepository {
 protected:
  std::string commit_of(const std::string& ref) const {
    return std::string(trim(git({"rev-parse", ref})));
  }

  void clone() const {
    fs::remove_all(box.path("clone"));
    git({"clone", "--depth=1", "--recurse-submodules", "--shallow-submodules",
         "file://" + box.path("repo").string(), "clone"},
        "");
  }

  // The tests may themselves run in CI, whose variables must not reach the job.
  Ran job(const Strings& settings) const {
    const Command ksweep = box.command({});
    Strings arguments = {"env"};
    for (const char* name : {"GITHUB_BASE_REF", "GITHUB_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA",
                             "CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_EVENT_TYPE"})
      arguments.insert(arguments.end(), {"-u", name});
    arguments.insert(arguments.end(), settings.begin(), settings.end());
    arguments.insert(arguments.end(),
                     {"KSWEEP=" + ksweep.arguments[0], "KSWEEP_SWEEPS=a sweep.json\r\n\n",
                      "GITHUB_STEP_SUMMARY=" + box.write("summary.md", "").string(),
                      project_file("scripts/compare-pull-request")});
    const CommandResult result =
        run_command({arguments, box.path("clone"), ksweep.environment}, 200);
    const auto comparison = try_read_file(box.path("clone/ksweep-report/comparison.json"));
    return {result.ending.exit_code, result.output, Json::parse(comparison.value_or("null"))};
  }

  void expect_base(const Strings& settings, const std::string& base) const {
    const Ran ran = job(settings);
    ASSERT_FALSE(ran.results.is_null()) << ran.output;
    EXPECT_EQ(ran.results["a"], base.substr(0, 8)) << join(settings);
  }

  // `main` takes its time from a submodule of a submodule, and the branch "change" starts there.
  void add_libraries() const {
    box.write("inner/time.h", "#define FIRST_US 20\n");
    git({"init"}, "inner");
    commit("inner");
    git({"init", "outer"}, "");
    git({"submodule", "add", "../inner", "inner"}, "outer");
    commit("outer");
    git({"submodule", "add", "../outer", "my outer"});
    box.write("repo/knobs.h", "#include \"my outer/inner/time.h\"\n#define FACTOR 2\n");
    commit();
    git({"switch", "--create", "change"});
  }
};

TEST_P(PullRequest, FetchesTheBaseReportsAndFailsOnARegression) {
  const std::string base = commit_of("main");
  git({"switch", "--create", "change"});
  set_knobs(300);
  commit();
  clone();
  EXPECT_EQ(job({"GITHUB_BASE_REF=main"}).code, 1);
  EXPECT_THAT(box.read("summary.md"), HasSubstr("| slower (fails) |"));
  EXPECT_THAT(box.read("clone/ksweep-report/index.html"), HasSubstr("Geometric mean of B/A"));
  EXPECT_EQ(job({"CI_MERGE_REQUEST_DIFF_BASE_SHA=" + base, "KSWEEP_FAIL_ABOVE=300%"}).code, 0);
  EXPECT_EQ(job({"KSWEEP_BASE=main", "KSWEEP_PIN=absent.json"}).code, 2);
  EXPECT_THAT(box.read("summary.md"), HasSubstr("exit code 2"));
  EXPECT_FALSE(fs::exists(box.path("clone/ksweep-report/index.html")));
  EXPECT_EQ(job({"KSWEEP_BASE=$(touch ran)"}).code, 2);
  EXPECT_FALSE(fs::exists(box.path("clone/ran")));
  EXPECT_EQ(job({}).code, 2);
}

TEST_P(PullRequest, FetchesTheBasesCommitsOfSubmodules) {
  add_libraries();
  box.write("inner/time.h", "#define FIRST_US 200\n");
  commit("inner");
  git({"submodule", "update", "--remote"}, "outer");
  commit("outer");
  git({"submodule", "update", "--remote"});
  commit();
  clone();
  EXPECT_THAT(job({"GITHUB_BASE_REF=main"}).verdicts(), ElementsAre("slower", "slower"));

  // Git's oldest protocol gives no commit by its name.
  clone();
  const Ran ran = job({"GITHUB_BASE_REF=main", "GIT_CONFIG_COUNT=1",
                       "GIT_CONFIG_KEY_0=protocol.version", "GIT_CONFIG_VALUE_0=0"});
  EXPECT_THAT(ran.verdicts(), ElementsAre("slower", "slower"));

  clone();
  fs::remove_all(box.path("inner"));
  const Ran lost = job({"GITHUB_BASE_REF=main"});
  EXPECT_NE(lost.code, 0);
  EXPECT_THAT(lost.output, HasSubstr("the submodule my outer/inner is empty"));
}

TEST_P(PullRequest, FetchesASubmoduleThatThePullRequestRemoves) {
  add_libraries();
  git({"rm", "--force", "my outer"});
  set_knobs(200);
  commit();
  clone();
  EXPECT_THAT(job({"GITHUB_BASE_REF=main"}).verdicts(), ElementsAre("slower", "slower"));
}

TEST_P(PullRequest, TheServicesMergeIsComparedWithItsFirstParent) {
  const std::string fork = commit_of("main");
  git({"switch", "--create", "change"});
  box.write("repo/notes", "");
  commit();
  git({"switch", "main"});
  set_knobs(100);
  commit();
  const std::string target = commit_of("main");
  git({"switch", "--create", "merged"});
  git({"merge", "--no-ff", "--no-edit", "change"});
  clone();
  expect_base({"KSWEEP_EVENT_BASE=" + fork, "GITHUB_SHA=" + commit_of("merged")}, target);
  expect_base(
      {"CI_MERGE_REQUEST_DIFF_BASE_SHA=" + fork, "CI_MERGE_REQUEST_EVENT_TYPE=merged_result"},
      target);
  expect_base({"KSWEEP_BASE=" + fork}, fork);

  // Here the merge is the author's, and its first parent is part of the pull request.
  git({"switch", "change"});
  git({"merge", "--no-edit", "main"});
  clone();
  expect_base({"KSWEEP_EVENT_BASE=" + fork, "GITHUB_SHA=" + commit_of("merged")}, fork);
  expect_base({"CI_MERGE_REQUEST_DIFF_BASE_SHA=" + target, "CI_MERGE_REQUEST_EVENT_TYPE=detached"},
              target);
}

KSWEEP_ON_DEVICES(PullRequest, "scripted");

}  // namespace
}  // namespace ksweep::test
