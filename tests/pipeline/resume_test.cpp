// Runs that are stopped, and runs side by side.

#include <csignal>

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

// Three shapes. While the file "stall" exists, the last one never ends.
class Resuming : public testing::Test {
 protected:
  Resuming() {
    box.write("kernel.cpp", box.read("kernel.cpp") + R"(
      #include <unistd.h>
      template <> void variant<1>(const float* x, float* y, int n) {
        reference(x, y, n);
        while (n == 3 && access("stall", F_OK) == 0) pause();
      })");
    sweep["shapes"]["n"] = {1, 2, 3};
    box.write("sweep.json", sweep.dump(2));
  }

  std::string journal() const { return try_read_file(box.path("out.json.journal")).value_or(""); }

  void stop_with(
      int signal, const std::function<void()>& before = [] {}) {
    box.write("stall", "");
    const Descriptor log = memory_file();
    Child child(box.command({"run", "sweep.json", "-o", "out.json", "--timeout", "100"}),
                log.get());
    ASSERT_TRUE(eventually([&] { return split(journal(), '\n').size() == 4; }));
    before();
    kill(child.pid(), signal);
    ASSERT_TRUE(eventually([&] { return child.poll().has_value(); }));
    EXPECT_EQ(read_part(log.get(), 0, 9999).find("--resume") != std::string::npos,
              signal != SIGKILL);
    fs::remove(box.path("stall"));
  }

  Sandbox box;
  Json sweep = doubling_sweep(box, 2);
};

TEST_F(Resuming, KeepsFinishedShapesAfterAnySignal) {
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    stop_with(signal);
    const std::string second = split(journal(), '\n')[2];
    const Ran ran = box.run(sweep, {"--resume"});
    ASSERT_EQ(ran.code, 0) << ran.output;
    EXPECT_THAT(ran.output, AllOf(HasSubstr("[3/3]"), Not(HasSubstr("[2/3]"))));
    Json kept = ran.shape(1);
    for (Json& variant : kept["variants"]) {
      EXPECT_EQ(variant.erase("certified") + variant.erase("checked_launches"), 2);
    }
    EXPECT_EQ(kept, Json::parse(second.substr(second.find('{')))["result"]);
    EXPECT_THAT(ran.statuses(2), ElementsAre("ok", "ok"));
    EXPECT_FALSE(fs::exists(box.path("out.json.journal")));
  }
}

TEST_F(Resuming, RefusesAnotherRunsJournalAndLeavesItWhole) {
  stop_with(SIGKILL);
  const std::string kept = journal();
  const auto expect_refusal = [&](const Json& changed, Strings flags, const std::string& word) {
    flags.emplace_back("--resume");
    const Ran ran = box.run(changed, flags);
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.output, HasSubstr("differs in its " + word));
    EXPECT_EQ(journal(), kept);
  };
  expect_refusal(sweep, {"--cache", "warm"}, "cache mode");
  expect_refusal(sweep, {"--shape", "n=1,2"}, "shapes");
  Json changed = sweep;
  mine(changed)["parameters"]["MODE"] = {0};
  expect_refusal(changed, {}, "config");
  box.write("kernel.cpp", box.read("kernel.cpp") + "\nint added;");
  expect_refusal(sweep, {}, "sources");
  EXPECT_EQ(box.run(sweep).code, 0);
}

TEST_F(Resuming, GoesOnAfterAFullDisk) {
  sweep["shapes"]["n"] = Json::array();
  for (int n = 4; n < 44; ++n) sweep["shapes"]["n"].push_back(n);
  sweep["cache"] = "warm";
  ASSERT_EQ(box.run(sweep).code, 0);
  const std::string old_results = box.read("out.json");
  // A limit on file size, in blocks of 512 bytes, fails writes as a full disk does.
  Command command = box.command({"run", "sweep.json", "-o", "out.json"});
  command.arguments.insert(command.arguments.begin(),
                           {"sh", "-c", "ulimit -f 64; exec \"$@\"", "sh"});
  const CommandResult full = run_command(command, 120);
  EXPECT_EQ(full.ending.exit_code, 4) << full.output;
  EXPECT_EQ(box.read("out.json"), old_results);

  const Ran ran = box.run(sweep, {"--resume"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.output, AllOf(HasSubstr("resuming: "), Not(HasSubstr("[1/40]"))));
  for (std::size_t i = 0; i < 40; ++i) EXPECT_THAT(ran.statuses(i), ElementsAre("ok", "ok"));
}

TEST_F(Resuming, ATimeLimitLeavesTheRestForLater) {
  const Ran first = box.run(sweep, {"--time-limit", "0.001"});
  EXPECT_EQ(first.code, 0);
  EXPECT_EQ(first.results["complete"], false);
  const Ran rest = box.run(sweep, {"--time-limit", "100", "--resume"});
  EXPECT_EQ(rest.results["complete"], true);
  EXPECT_EQ(rest.shape(0)["winner"], first.shape(0)["winner"]);
}

TEST_F(Resuming, TwoRunsCannotShareOneOutput) {
  stop_with(SIGKILL, [&] {
    const Ran second = box.run_file("sweep.json");
    EXPECT_EQ(second.code, 4);
    EXPECT_THAT(second.output, HasSubstr("another run is writing"));
  });
}

TEST_F(Resuming, ParallelRunsShareACacheEvenAsItIsTrimmed) {
  box.environment = {"KSWEEP_CACHE_MIB=0.03"};
  const Descriptor log = memory_file();
  Child other(box.command({"run", "sweep.json", "-o", "other.json"}), log.get());
  EXPECT_THAT(box.run_file("sweep.json").statuses(), ElementsAre("ok", "ok"));
  ASSERT_TRUE(eventually([&] { return other.poll().has_value(); }));
  EXPECT_THAT((Ran{0, "", Json::parse(box.read("other.json"))}.statuses()),
              ElementsAre("ok", "ok"));
  box.environment = {"KSWEEP_CACHE_MIB=lots"};
  EXPECT_EQ(box.run_file("sweep.json").code, 2);
}

}  // namespace
}  // namespace ksweep::test
