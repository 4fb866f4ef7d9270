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
  // A resumed run certifies again, in as many launches as fit its time.
  const auto measured = [&] {
    Json shapes = Json::parse(box.read(parts[0]))["shapes"];
    for (Json& shape : shapes) {
      for (Json& variant : shape["variants"]) variant.erase("checked_launches");
    }
    return shapes;
  };
  const Json finished = measured();
  EXPECT_EQ(merge({parts[0]}).code, 1);
  const Ran again = box.ksweep({"run", "sweep.json", "--shard", "0/2", "-o", parts[0], "--resume"});
  EXPECT_EQ(again.code, 0) << again.output;
  EXPECT_EQ(measured(), finished);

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

TEST_F(Sharding, APartWithAnotherSearchOrCompilerIsNamedInTheResults) {
  ASSERT_EQ(box.ksweep({"run", "sweep.json", "--shard", "1/3", "--budget", "1", "-o", "1of3"}).code,
            0);
  Json newer = Json::parse(box.read(shard("2/3")));
  newer["environment"]["compiler"] = "c++ 99";
  box.write("2of3", newer.dump());
  const Ran merged = merge({shard("0/3"), "1of3", "2of3"});
  EXPECT_EQ(merged.code, 0);
  EXPECT_THAT(merged.output,
              AllOf(testing::ContainsRegex("1of3 differs from 0of3 in its search .*budget 1"),
                    HasSubstr("warning: 2of3 differs from 0of3 in its compiler (\"c++ 99")));
  EXPECT_THAT(merged.shape(0).dump(), Not(HasSubstr("differs")));
  EXPECT_THAT(merged.shape(2)["warnings"].dump(), HasSubstr("c++ 99"));
}

// Stand-ins for Slurm's programs. sbatch notes its options, and runs the job at once.
class Submitting : public Sharding {
 protected:
  Submitting() {
    install("sbatch", R"sh(echo "$*" >>submitted
      sh refuses "$@" && exit 1
      for last; do :; done
      cd out.json.parts
      case $last in
        *task.sh) for i in $(cat ../tasks); do SLURM_ARRAY_TASK_ID=$i sh "$last" >>shard-$i.log 2>&1; done ;;
        *) sh "$last" >merge.log 2>&1 ;;
      esac
      echo 7)sh");
    install("squeue", "cat queue");
    install("scancel", "");
    box.write("queue", "");
    box.write("tasks", "0 1");
    box.write("refuses", "false");
    box.environment = {"PATH=" + box.path("bin").string() + ":" +
                       environment_variable("PATH").value()};
  }

  void install(const std::string& name, const std::string& script) const {
    fs::permissions(box.write("bin/" + name, "#!/bin/sh\n" + script), fs::perms::owner_all);
  }

  Ran submit(Strings flags = {}) const {
    flags.insert(flags.begin(),
                 {"submit", "sweep.json", "--shards", "2", "--wait", "-o", "out.json"});
    return box.ksweep(flags);
  }
};

TEST_F(Submitting, AnEarlierSubmissionsPartsAreNeverMerged) {
  for (const Strings& flags : {Strings{}, Strings{"--resume"}}) {
    box.write("tasks", "0 1");
    ASSERT_EQ(submit().code, 0);
    box.write("tasks", "1");
    const Ran half = submit(flags);
    EXPECT_EQ(half.code, 1);
    EXPECT_THAT(half.output, HasSubstr("missing: 0/2"));
    box.write("tasks", "");
    const Ran none = submit(flags);
    EXPECT_EQ(none.code, 1);
    EXPECT_THAT(none.output, HasSubstr("no task wrote any results"));
  }
  box.write("tasks", "0 1");
  EXPECT_EQ(submit({"--resume"}).code, 0);
  EXPECT_THAT(box.read("out.json.parts/shard-1.log"), HasSubstr("resuming: 3 of 3"));
}

TEST_F(Submitting, ARefusedSubmissionLeavesTheEarlierOneAsItWas) {
  ASSERT_EQ(submit().code, 0);
  const std::string part = box.read("out.json.parts/shard-0-of-2.json");
  box.write("queue", "RUNNING\n");
  EXPECT_THAT(submit().output, HasSubstr("still writing it; wait, end that with `scancel 7"));
  box.write("queue", "");
  box.write("refuses", "true");
  EXPECT_EQ(submit().code, 2);
  EXPECT_EQ(box.read("out.json.parts/shard-0-of-2.json"), part);
}

TEST_F(Submitting, TheMergeGetsTheSitesOptionsAndAGpuOnlyWhereItMust) {
  const Strings flags = {"--gres=gpu:1",          "--sbatch=--qos=high", "--sbatch=-c",
                         "--sbatch=16",           "--sbatch=-C",         "--sbatch=hopper",
                         "--sbatch=--array=0-1%1"};
  const auto last_submitted = [&] { return split(trim(box.read("submitted")), '\n').back(); };
  ASSERT_EQ(submit(flags).code, 0);
  EXPECT_THAT(last_submitted(), HasSubstr(".parts --qos=high -C hopper --dependency=afterany:7"));
  box.write("refuses", R"(case $* in *--gres*) false ;; esac)");
  ASSERT_EQ(submit(flags).code, 0);
  EXPECT_THAT(last_submitted(), HasSubstr(" --gres=gpu:1 --qos=high -c 16 -C hopper --dependency"));
}

class Ranks : public OnTargets {};

TEST_P(Ranks, InAnArrayTaskTakeAShardEachAndAreToldOfASharedGpu) {
  Json sweep = sweep_of(R"(KERNEL reference(int* y, int n) { *y = n; }
                           template <int MODE> KERNEL variant(int* y, int n) { *y = n; })",
                        Json::parse(R"({"y": {"type": "i32", "size": 1, "role": "out"}})"));
  sweep["shapes"] = {{"n", {1, 2, 3, 4}}};
  box.environment = {"SLURM_ARRAY_TASK_ID=1",        "SLURM_ARRAY_TASK_COUNT=2",
                     "OMPI_COMM_WORLD_RANK=1",       "OMPI_COMM_WORLD_SIZE=2",
                     "OMPI_COMM_WORLD_LOCAL_RANK=1", "CUDA_VISIBLE_DEVICES=0"};
  const Ran ran = box.run(sweep, {"--shard", "auto"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_EQ(ran.shape()["shape"]["n"], 4);
  EXPECT_EQ(ran.output.find("rank 1 of this node sees only 1 GPU") != std::string::npos, is_cuda());
}

KSWEEP_ON_BOTH_TARGETS(Ranks);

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
