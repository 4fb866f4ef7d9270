// Shards, `merge`, `--devices` and `submit`.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// Each shape with its weight, and its variants with their statuses and builds.
Strings contents_of(const Json& results) {
  Strings lines;
  for (const Json& shape : results.at("shapes")) {
    for (const Json& variant : shape["variants"]) {
      const Json& build = variant.contains("builds")
                              ? results["builds"][variant["builds"][0].get<int>()]
                              : shape["shape"];
      lines.push_back(Json{shape["shape"], shape.value("weight", 0.0), variant["parameters"],
                           variant["status"], build}
                          .dump());
    }
  }
  return lines;
}

class Sharding : public testing::Test {
 protected:
  Sharding() {
    sweep["shapes"] = {{"n", {5, 1, 9, 2, 7, 3, 8}}, {"weight", 2}};
    mine(sweep)["require"] = {"MODE == 0 || n > 3"};
    box.write("sweep.json", sweep.dump());
  }

  std::string shard(const std::string& which) const {
    std::string file = split(which, '/')[0] + "of" + split(which, '/')[1];
    const Ran ran = box.ksweep({"run", "sweep.json", "--shard", which, "-o", file});
    EXPECT_EQ(ran.code, 0) << ran.output;
    return file;
  }

  Ran merge(Strings parts) const {
    parts.insert(parts.begin(), {"merge", "-o", "out.json"});
    return box.ksweep(parts);
  }

  Sandbox box;
  Json sweep = doubling_sweep(box, 2);
};

TEST_F(Sharding, ThreeShardsMergedHoldExactlyOneWholeRun) {
  const Strings whole = contents_of(box.run(sweep).results);
  const Strings parts = {shard("2/3"), shard("0/3"), shard("1/3")};
  const Ran merged = merge(parts);
  EXPECT_EQ(merged.code, 0) << merged.output;
  EXPECT_EQ(contents_of(merged.results), whole);
  EXPECT_FALSE(merged.results.contains("shards"));

  const Ran partial = merge({parts[0], parts[1]});
  EXPECT_EQ(partial.code, 1);
  EXPECT_THAT(partial.output, HasSubstr("missing: 1/3"));
  EXPECT_EQ(partial.results["complete"], false);
  EXPECT_EQ(partial.results["shapes"].size(), 5);
  fs::rename(box.path("out.json"), box.path("partial"));
  const Ran mended = merge({"partial", parts[2]});
  EXPECT_EQ(mended.code, 0) << mended.output;
  EXPECT_EQ(contents_of(mended.results), whole);
  EXPECT_EQ(contents_of(box.run(sweep, {"--devices", "0,0,0"}).results), whole);
}

TEST_F(Sharding, AFinishedShardIsNotMeasuredAgainBeforeItsMerge) {
  const Strings parts = {shard("0/2"), shard("1/2")};
  const Json finished = Json::parse(box.read(parts[0]));
  EXPECT_EQ(merge({parts[0]}).code, 1);
  const Ran again = box.ksweep({"run", "sweep.json", "--shard", "0/2", "-o", parts[0], "--resume"});
  EXPECT_EQ(again.code, 0) << again.output;
  EXPECT_EQ(Json::parse(box.read(parts[0]))["shapes"], finished["shapes"]);

  const fs::path later_runs = box.path(parts[1] + ".journal");
  fs::last_write_time(later_runs, fs::last_write_time(later_runs) + std::chrono::hours(1));
  EXPECT_EQ(merge({parts[0], parts[0] + ".journal", parts[1]}).code, 0);
  EXPECT_FALSE(fs::exists(box.path(parts[0] + ".journal")));
  EXPECT_TRUE(fs::exists(later_runs));
}

TEST_F(Sharding, PartsThatDoNotBelongTogetherAreNamed) {
  const std::string first = shard("0/2");
  const auto refusal = [&](const std::string& other) {
    const Ran ran = merge({first, other});
    EXPECT_EQ(ran.code, 2);
    EXPECT_FALSE(fs::exists(box.path("out.json")));
    return ran.output;
  };
  EXPECT_THAT(refusal(first), HasSubstr("shard 0/2 is repeated"));
  EXPECT_THAT(refusal(shard("8/9")), HasSubstr("number of shards (2 and 9)"));
  Json moved = Json::parse(box.read(shard("1/2")));
  moved["environment"]["device"] = "another card";
  EXPECT_THAT(refusal(box.write("moved", moved.dump())), HasSubstr("differ in their device"));
  box.write("kernel.cpp", box.read("kernel.cpp") + "\n// edited\n");
  EXPECT_THAT(refusal(shard("1/2")), HasSubstr("0of2 and 1of2 differ in their sources"));
}

const std::string awkward_name = R"t(a b 'c' "d" $(touch owned) `e`)t";

TEST_F(Sharding, AJobScriptKeepsTextAsText) {
  box.write(awkward_name + ".json", sweep.dump());
  const Ran dry = box.ksweep({"submit", awkward_name + ".json", "--shards", "7", "--dry-run",
                              "--seed=3", "--no-verify", "--shape", "n=4,6", "--partition",
                              "x\ntouch owned", "-o", awkward_name + "/all.json"});
  ASSERT_EQ(dry.code, 0) << dry.output;
  EXPECT_THAT(dry.output, HasSubstr("#SBATCH --array=0-1\n"));
  EXPECT_FALSE(fs::exists(box.path(awkward_name)));
  Command task = box.command({});
  task.arguments = {"sh", "-c", dry.output};
  task.environment.emplace_back("SLURM_ARRAY_TASK_ID=1");
  const CommandResult result = run_command(task, 120);
  ASSERT_TRUE(result.ending.succeeded()) << result.output;
  const Json part = Json::parse(box.read(awkward_name + "/all.json.parts/shard-1-of-2.json"));
  EXPECT_EQ(part["shapes"][0]["shape"]["n"], 6);
  EXPECT_EQ(part["provenance"]["seed"], 3);
  EXPECT_EQ(part["verified"], false);
  EXPECT_FALSE(fs::exists(box.path("owned")));
}

// Only ever against the cluster that scripts/slurm starts, never the user's own.
class UnderSlurm : public Sharding {
 protected:
  void SetUp() override {
    const auto config = environment_variable("KSWEEP_TEST_SLURM_CONF");
    if (!config) GTEST_SKIP() << "no Slurm for tests; see scripts/slurm";
    box.environment = {"SLURM_CONF=" + *config};
  }
};

TEST_F(UnderSlurm, ARequeuedTaskLosesNoFinishedShape) {
  box.write("kernel.cpp", box.read("kernel.cpp") + R"(
    #include <stdlib.h>
    #include <unistd.h>
    template <> void variant<1>(const float* x, float* y, int n) {
      reference(x, y, n);
      while (n == 7 && access("stall", F_OK) == 0 && !getenv("SLURM_RESTART_COUNT")) pause();
    })");
  const Strings whole = contents_of(box.run(sweep).results);
  box.write("stall", "");
  const std::string output = awkward_name + "/all.json";
  const Descriptor log = memory_file();
  Child submit(box.command({"submit", "sweep.json", "--shards", "2", "--timeout", "200", "--wait",
                            "-o", output}),
               log.get());
  const auto journal = [&] {
    return split(try_read_file(box.path(output + ".parts/shard-0-of-2.json.journal")).value_or(""),
                 '\n');
  };
  ASSERT_TRUE(eventually([&] { return journal().size() == 4; })) << read_part(log.get(), 0, 9999);
  const std::string finished = journal()[2];
  const std::string said = read_part(log.get(), 0, 9999);
  const std::string task = split(said.substr(said.find("as job ") + 7), ';')[0] + "_0";
  const CommandResult requeued =
      run_command({{"scontrol", "requeue", task}, {}, box.environment}, 60);
  ASSERT_TRUE(requeued.ending.succeeded()) << requeued.output;

  ASSERT_TRUE(eventually([&] { return submit.poll().has_value(); }))
      << read_part(log.get(), 0, 9999);
  ASSERT_TRUE(submit.poll()->succeeded()) << read_part(log.get(), 0, 9999);
  const Json merged = Json::parse(box.read(output));
  EXPECT_EQ(contents_of(merged), whole);
  EXPECT_EQ(merged["shapes"][2]["winner"],
            Json::parse(finished.substr(finished.find('{')))["result"]["winner"]);
  EXPECT_THAT(box.read(output + ".parts/shard-0.log"), HasSubstr("resuming: 2 of 4"));
}

TEST_F(UnderSlurm, AJobThatItRefusesIsBadInput) {
  const Ran ran = box.ksweep({"submit", "sweep.json", "--partition", "nowhere"});
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.output, HasSubstr("nowhere"));
}

TEST(Bundled, SweepsAreFoundByNameAndCompleted) {
  const Sandbox box;
  if (box.ksweep({"completion", "sweeps"}).output == "\n")
    GTEST_SKIP() << "built outside the checkout";
  EXPECT_THAT(box.run_file("gdn_decode_host", {"--budget", "1", "--shape", "batch=1"}).statuses(),
              ElementsAre("ok"));
  EXPECT_THAT(box.run_file("gdn_decod").output, HasSubstr("did you mean \"gdn_decode\""));
  const auto completed = [&](const std::string& words) {
    Command command = box.command({});
    command.arguments = {
        "bash", "-c",
        R"sh(eval "$("$0" completion bash)"; COMP_WORDS=(ksweep $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                            _ksweep "$0"; echo -n "${COMPREPLY[*]}")sh",
        command.arguments[0], words};
    return run_command(command, 60).output;
  };
  EXPECT_EQ(completed("tr"), "trace");
  EXPECT_EQ(completed("run x --cou"), "--counters --counters-top");
  EXPECT_EQ(completed("run x --cache st"), "steady");
  EXPECT_EQ(completed("run gdn_decode_h"), "gdn_decode_host");
}

}  // namespace
}  // namespace ksweep::test
