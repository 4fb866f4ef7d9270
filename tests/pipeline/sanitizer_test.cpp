// compute-sanitizer's part in certification, with a stand-in around the scripted device.

#include "support/sandbox.hpp"
#include "targets/native/sanitizer_log.hpp"

namespace ksweep::test {
namespace {

constexpr const char* stray_read_report =
    "========= Invalid __global__ read of size 4 bytes\n=========     at sum(float *)+0x60\n"
    "=========     by thread (192,0,0) in block (0,0,0)\n========= \n";
constexpr const char* race_report =
    "========= Error: Race reported between Write access at sum(float *)+0xb0\n"
    "=========     and Read access at sum(float *)+0xc0 [1024 hazards]\n========= \n";

// The stand-in notes each start, and tells the kernel its tool and its log. MODE 0 reads out of
// bounds at a ragged shape, MODE 1 has a race that spoils its output, MODE 2 has a harmless one,
// and the others are sound. Each is slower than the one before.
class Sanitizing : public testing::Test {
 protected:
  Sanitizing() {
    box.use_script();
    sweep = doubling_sweep(box, 12);
    sweep["shapes"]["n"] = {64, 77, 256};
    box.write("memcheck.txt", stray_read_report);
    box.write("racecheck.txt", race_report);
    box.write("kernel.cpp", box.read("kernel.cpp") + R"(
      #include <cstdlib>
      #include <string>
      bool reports(const std::string& tool) {
        return getenv("TOOL") != nullptr && getenv("TOOL") == tool && system("cat $TOOL.txt >>$LOG") == 0;
      }
      template <> void variant<0>(const float* x, float* y, int n) { reference(x, y, n); spend(1); if (n % 2) reports("memcheck"); }
      template <> void variant<1>(const float* x, float* y, int n) { reference(x, y, n); spend(5); y[0] += reports("racecheck"); }
      template <> void variant<2>(const float* x, float* y, int n) { reference(x, y, n); spend(9); reports("racecheck"); })");
    install(R"(export TOOL=$2 LOG=$4; : >"$LOG"; shift $(($# - 4)); exec "$@")");
  }

  void install(const std::string& script) {
    fs::permissions(box.write("bin/compute-sanitizer", "#!/bin/sh\necho $2 >>starts\n" + script),
                    fs::perms::owner_all);
    box.environment = {"PATH=" + box.path("bin").string() + ":" +
                       environment_variable("PATH").value()};
  }

  Ran run() const {
    box.write("starts", "");
    return box.run(sweep, {"--sanitize", "on"});
  }

  int first_pick(Strings flags) const {
    flags.insert(flags.begin(), {"export", "out.json", "-o", "table.json"});
    box.ksweep(flags);
    return Json::parse(box.read("table.json"))["devices"]
        .front()["variants"][0]["parameters"]["MODE"];
  }

  Sandbox box;
  Json sweep;
};

TEST_F(Sanitizing, ErrorsAreWrongAHazardIsAWarningAndVerdictsAreCached) {
  const Ran ran = run();
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_EQ(ran.results["certification"]["sanitizer"], "ran");
  EXPECT_THAT(ran.detail(0, 1),
              HasSubstr("memcheck: Invalid __global__ read of size 4 bytes at sum"));
  EXPECT_THAT(ran.detail(1, 2),
              AllOf(HasSubstr("racecheck: wrong values"), HasSubstr("Race reported")));
  for (const std::size_t shape : {0, 1, 2}) {
    EXPECT_EQ(ran.shape(shape)["winner"]["parameters"]["MODE"], 2);
    EXPECT_EQ(ran.variant("MODE", 2, shape)["hazard"], true);
    EXPECT_FALSE(ran.variant("MODE", 3, shape).contains("hazard"));
  }
  EXPECT_THAT(ran.output,
              HasSubstr("warning: certification: mine MODE=2 gave right outputs, but racecheck"));
  EXPECT_LT(split(box.read("starts"), '\n').size(), 12);
  EXPECT_EQ(first_pick({}), 2);
  EXPECT_EQ(first_pick({"--strict"}), 3);

  const Ran again = run();
  EXPECT_EQ(box.read("starts"), "");
  EXPECT_EQ(again.statuses(), ran.statuses());
  EXPECT_EQ(again.shape(2)["warnings"], ran.shape(2)["warnings"]);

  box.write("kernel.cpp", box.read("kernel.cpp") + "\nint added = 1;");
  run();
  EXPECT_THAT(box.read("starts"), AllOf(HasSubstr("memcheck"), HasSubstr("racecheck")));
}

TEST_F(Sanitizing, AToolThatCannotRunEndsTheRunWhereItWasDemanded) {
  install(R"(echo "========= Error: Device not supported" >"$4"; exit 1)");
  const Ran ran = run();
  EXPECT_EQ(ran.code, 3);
  EXPECT_THAT(ran.output, HasSubstr("compute-sanitizer failed: Error: Device not supported"));
  EXPECT_EQ(box.run(sweep, {"--sanitize", "off", "--resume"}).code, 0);
}

TEST(SanitizerLog, TheToolsOwnTroubleIsNoFindingAndNoPass) {
  const auto verdict = [](Status status, const std::string& log) {
    return sanitizer_verdict(SanitizerTool::racecheck, {status, "detail"}, log);
  };
  for (const Certificate& unchecked :
       {verdict(Status::timeout, ""), verdict(Status::launch_error, ""),
        verdict(Status::wrong, "========= Internal Sanitizer Error: out of memory\n")}) {
    EXPECT_TRUE(unchecked.outcome.ok());
    EXPECT_THAT(unchecked.warnings, ElementsAre(HasSubstr("was not checked by racecheck")));
  }
  EXPECT_TRUE(verdict(Status::ok, "a kernel prints: Race reported\n========= \n=========")
                  .warnings.empty());
  EXPECT_EQ(verdict(Status::crash, stray_read_report).outcome.status, Status::wrong);
}

}  // namespace
}  // namespace ksweep::test
