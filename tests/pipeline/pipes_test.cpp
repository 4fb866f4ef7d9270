// A pipe stands wherever a file does.

#include "support/repository.hpp"

namespace ksweep::test {
namespace {

class Piping : public InRepository {
 protected:
  // In "repo", with `ksweep` as the binary under test.
  std::string shell(const std::string& line, int code = 0) const {
    const Command ksweep = box.command({});
    const CommandResult result =
        run_command({{"bash", "-c", R"(ksweep() { "$0" "$@"; }; )" + line, ksweep.arguments[0]},
                     box.path("repo"),
                     ksweep.environment},
                    200);
    EXPECT_EQ(result.ending.code(), code) << line << "\n" << result.output;
    return result.output;
  }
};

TEST_P(Piping, ASweepsPathsAreThenRelativeToTheCurrentFolder) {
  shell("ksweep check <(cat a*.json)");
  shell("cat a*.json | ksweep run /dev/stdin");
  EXPECT_EQ(Json::parse(box.read("repo/results/local/test.json"))["provenance"]["commit"],
            trim(git({"rev-parse", "HEAD"})));
  EXPECT_THAT(shell("ksweep submit <(cat a*.json) --dry-run"),
              AllOf(HasSubstr("/repo/test-"), Not(HasSubstr("/dev/fd"))));
  set_knobs(300);
  EXPECT_THAT(shell("ksweep compare --refs main . <(cat a*.json) --fail-above 2%", 1),
              HasSubstr("2 slower"));
}

TEST_P(Piping, ASweepMayNamePipesEvenWhereTheyAreNeededTwice) {
  sweep["kernel"]["format"] = 1;
  sweep["kernel"]["buffers"]["x"]["fill"] = {{"file", "/dev/fd/5"}};
  box.write("repo/config.json", sweep["kernel"].dump());
  box.write("repo/x.npy", npy_file("<f4", "(4,)", "123?456?789?abc?"));
  sweep.update({{"kernel", "config.json"}, {"shapes", "/dev/stdin"}});
  set_knobs(200);
  commit();
  EXPECT_THAT(shell("printf 'n\\n4\\n' | ksweep compare --refs main . a*.json 5< <(cat x.npy)"),
              HasSubstr("1 same"));
  shell(R"(echo '{"format": 1, "kernel": "/dev/fd/4"}' |
           ksweep run /dev/stdin --shape n=4 4< <(cat config.json) 5< <(cat x.npy))");
}

TEST_P(Piping, ResultsTablesAndRecordingsMayComeThroughOne) {
  shell("ksweep run a*.json -o r.json && ksweep export <(gzip <r.json) -o t.json");
  shell("ksweep export r.json --keep <(cat t.json)");
  shell("ksweep compare <(cat r.json) <(cat r.json) --pin <(cat t.json) -o c.json");
  shell("cat r.json | ksweep compare /dev/stdin /dev/stdin");
  shell("cat r.json | ksweep report /dev/stdin <(cat c.json) -o site");
  shell("ksweep run a*.json --validate <(cat t.json) -o v.json");
  shell("for i in 0 1; do ksweep run a*.json --shard $i/2 -o $i.json; done");
  shell("ksweep merge <(cat 0.json) <(cat 1.json) -o merged.json");
  shell("ksweep replay <(ksweep export r.json --format t4) -o replayed.json");
  EXPECT_EQ(Json::parse(box.read("repo/merged.json"))["shapes"].size(), 2);
}

TEST_P(Piping, InitKeepsACopyOfTheSource) {
  shell("ksweep init <(echo '__global__ void twice(float* x, int n) {}')");
  EXPECT_THAT(box.read("repo/twice.config.json"), HasSubstr("\"twice.cu\""));
  EXPECT_THAT(box.read("repo/twice.cu"), HasSubstr("void twice"));
}

KSWEEP_ON_DEVICES(Piping, "scripted");

}  // namespace
}  // namespace ksweep::test
