// `tune` and `apply`, on real Triton: in its interpreter on the host.

#include "support/python.hpp"

namespace ksweep::test {
namespace {

class TunedPrograms : public OnTargets {
 protected:
  void SetUp() override {
    OnTargets::SetUp();
    if (!IsSkipped()) use_python(box, {"torch", "triton"});
    if (IsSkipped()) return;
    python = split(box.environment[0], '=')[1];
    if (!is_cuda()) box.environment.emplace_back("TRITON_INTERPRET=1");
    box.write("program.py", try_read_file("tests/data/triton/program.py").value());
  }

  Ran under(Strings words, const Strings& program) const {
    words.insert(words.end(), {"--", python});
    words.insert(words.end(), program.begin(), program.end());
    return box.ksweep(words);
  }

  Ran tune(const Strings& program) const {
    return under({"tune", "-o", "out", "--sanitize", "off"}, program);
  }
  Ran apply(const Strings& program) const { return under({"apply", "out"}, program); }

  void edit(const std::string& file, const std::string& from, const std::string& to) const {
    std::string text = box.read(file);
    box.write(file, text.replace(text.find(from), from.size(), to));
  }

  std::string python;
};

TEST_P(TunedPrograms, GoFromAProgramToVerifiedPicks) {
  box.write("parent.py",
            "import subprocess, sys\n"
            "subprocess.run([sys.executable, 'program.py', '100', '256', '100'], check=True)\n");
  const Ran tuned = tune({"parent.py"});
  ASSERT_EQ(tuned.code, 0) << tuned.output;
  EXPECT_THAT(tuned.output, AllOf(HasSubstr("1 config disagreed with the reference"),
                                  HasSubstr("1 config ended with status crash")));
  const Ran stored{.results = Json::parse(box.read("out/update.json"))};
  ASSERT_EQ(stored.results["shapes"].size(), 2);
  for (const Json& shape : stored.results["shapes"]) {
    const bool is_small = shape["shape"]["n"] == 100;
    EXPECT_EQ(shape["weight"], is_small ? 2 : 1);
    std::map<std::string, std::string> statuses;
    for (const Json& one : shape["variants"])
      statuses[one["parameters"]["config"].get<std::string>().substr(0, 16)] = one["status"];
    EXPECT_EQ(statuses["BLOCK=128 STEP=1"], is_small ? "excluded" : "ok");
    EXPECT_EQ(statuses["BLOCK=64 STEP=1 "], "ok");
    EXPECT_EQ(statuses["BLOCK=64 STEP=4 "], "wrong");
  }

  // The last two sizes prune every pick, and 64 leaves a wrong config first.
  const Ran applied = apply({"program.py", "100", "1000", "7", "64"});
  EXPECT_EQ(applied.code, 0) << applied.output;
  EXPECT_THAT(applied.output,
              AllOf(HasSubstr("n=7 ran with {'BLOCK': 4,"), Not(HasSubstr("warning"))));
  if (!is_cuda()) {
    EXPECT_THAT(applied.output, HasSubstr("n=100 ran with {'BLOCK': 64,"));
  }

  // No shape is new, so nothing is timed again, but the call counts.
  Json results = stored.results;
  for (Json& shape : results["shapes"]) shape["weight"] = 2;
  box.environment.emplace_back("EXIT_CODE=7");
  EXPECT_EQ(tune({"program.py", "256"}).code, 7);
  const Json later = Json::parse(box.read("out/update.json"));
  results["provenance"]["date"] = later["provenance"]["date"];
  EXPECT_EQ(Json::diff(results, later), Json::array());

  edit("out/ksweep_tables.json", R"("triton": ")", R"("triton": "0.)");
  EXPECT_THAT(apply({"program.py", "4"}).output, HasSubstr("its table is for Triton 0."));
  edit("program.py", "tl.constexpr(2)", "tl.constexpr(2.0)");
  const Ran stale = apply({"program.py", "4"});
  EXPECT_THAT(stale.output, HasSubstr("its table is for other source"));
}

TEST_P(TunedPrograms, OnlyNewShapesAreTimed) {
  edit("program.py", "[(4, 1), (64, 1), (128, 1), (64, 4), (64, 0)]", "[(4, 1), (16, 1)]");
  const auto samples_at_8 = [&] {
    const Json results = Json::parse(box.read("out/update.json"));
    for (const Json& shape : results["shapes"]) {
      if (shape["shape"]["n"] == 8) return shape["winner"].at("samples_us");
    }
    return Json();
  };
  ASSERT_EQ(tune({"program.py", "8"}).code, 0);
  const Json first = samples_at_8();
  ASSERT_FALSE(first.empty());
  // The new shape also brings a config that the first one had pruned.
  EXPECT_THAT(tune({"program.py", "16"}).output, HasSubstr("2 configs at 1 new shape"));
  EXPECT_EQ(samples_at_8(), first);

  const Strings warm = {"tune", "-o", "out", "--sanitize", "off", "--cache", "warm"};
  EXPECT_THAT(under(warm, {"program.py", "8"}).output, HasSubstr("at 2 new shapes"));
  EXPECT_NE(samples_at_8(), first);
  fs::remove_all(box.path("out/ksweep_calls"));
  EXPECT_THAT(under(warm, {"program.py", "8"}).output, HasSubstr("at 1 new shape"));
}

TEST_P(TunedPrograms, EachCallHasItsOwnTolerance) {
  box.write("program.py", R"(
import os, torch, triton, triton.language as tl

@triton.autotune([triton.Config({"IS_OFF": off}) for off in (0, 1)], key=["call"])
@triton.jit
def copy(x, y, call, IS_OFF: tl.constexpr):
    at = tl.arange(0, 64)
    tl.store(y + at, tl.load(x + at).to(tl.float32) + 0.003 * IS_OFF)

device = "cpu" if os.environ.get("TRITON_INTERPRET") else "cuda"
calls = [(1, torch.float32), (1000, torch.float32), (1, torch.float16)]
for call, (value, dtype) in enumerate(calls):
    x = torch.full((64,), value, dtype=dtype, device=device)
    copy[(1,)](x, torch.zeros_like(x), call)
)");
  const Ran tuned = tune({"program.py"});
  ASSERT_EQ(tuned.code, 0) << tuned.output;
  const Json results = Json::parse(box.read("out/copy.json"));
  Strings statuses(3);
  for (const Json& shape : results["shapes"])
    statuses.at(shape["shape"]["call"]) = shape["variants"][1]["status"];
  EXPECT_THAT(statuses, ElementsAre("wrong", "ok", "ok"));
}

TEST_P(TunedPrograms, AFirstConfigThatCrashesCostsTheProgramNothing) {
  edit("program.py", "[(4, 1), (64, 1), (128, 1), (64, 4), (64, 0)]", "[(8, 0), (4, 1), (8, 1)]");
  box.write("site/sitecustomize.py", "print('a greeting', flush=True)\n");
  box.environment.push_back("PYTHONPATH=" + box.path("site").string());
  // The second run finds the shape saved.
  for (int run = 0; run < 2; ++run) {
    const Ran tuned = tune({"program.py", "8"});
    ASSERT_EQ(tuned.code, 0) << tuned.output;
    EXPECT_THAT(tuned.output, AllOf(HasSubstr("n=8 ran with {'BLOCK': 4,"),
                                    HasSubstr("1 config ended with status crash")));
  }
  EXPECT_EQ(apply({"program.py", "8"}).code, 0);
}

TEST_P(TunedPrograms, AFirstConfigThatHangsCostsTheProgramOnlyTheTimeout) {
  edit("program.py", "[(4, 1), (64, 1), (128, 1), (64, 4), (64, 0)]", "[(8, 0), (4, 1)]");
  edit("program.py", "tl.store(y + at + (1 << 44), 0)",
       "while tl.load(total, volatile=True) == 0:\n            tl.store(cleared, 0)");
  const Ran tuned =
      under({"tune", "-o", "out", "--sanitize", "off", "--timeout", "0.5"}, {"program.py", "8"});
  ASSERT_EQ(tuned.code, 0) << tuned.output;
  EXPECT_THAT(tuned.output, AllOf(HasSubstr("n=8 ran with {'BLOCK': 4,"),
                                  HasSubstr("1 config ended with status timeout")));
}

TEST_P(TunedPrograms, AProgramThatDiesLeavesNoHalfSavedCall) {
  edit("program.py", "[(4, 1), (64, 1), (128, 1), (64, 4), (64, 0)]", "[(8, 0), (4, 0)]");
  EXPECT_NE(tune({"program.py", "8"}).code, 0);
  int kernels = 0;
  for (const fs::path& file : fs::recursive_directory_iterator(box.path("out"))) {
    EXPECT_NE(file.extension(), ".bin") << file;
    kernels += file.filename() == "kernel.json" ? 1 : 0;
  }
  EXPECT_EQ(kernels, 1);
}

TEST_P(TunedPrograms, ASavedTensorThatWasCutShortIsNamed) {
  if (is_cuda()) GTEST_SKIP() << "files are read alike on both targets";
  edit("program.py", "[(4, 1), (64, 1), (128, 1), (64, 4), (64, 0)]", "[(4, 1), (8, 1)]");
  ASSERT_EQ(tune({"program.py", "8"}).code, 0);
  for (const fs::path& file : fs::recursive_directory_iterator(box.path("out"))) {
    if (file.extension() == ".bin") fs::resize_file(file, fs::file_size(file) - 1);
  }
  const Ran again =
      under({"tune", "-o", "out", "--sanitize", "off", "--cache", "warm"}, {"program.py", "8"});
  EXPECT_EQ(again.code, 1);
  EXPECT_THAT(again.output, HasSubstr(".bin is cut short; delete its folder"));
}

TEST_P(TunedPrograms, SizesThatTheKeyLeavesOutGetPicksOfTheirOwn) {
  edit("program.py", "[(4, 1), (64, 1), (128, 1), (64, 4), (64, 0)]", "[(4, 1), (128, 1)]");
  edit("program.py", R"(key=["n"])", R"(key=["step"])");
  const std::string large = is_cuda() ? "1000000" : "512";
  const Ran tuned = tune({"program.py", "8", large, "9"});
  ASSERT_EQ(tuned.code, 0) << tuned.output;
  const Json shapes = Json::parse(box.read("out/update.json"))["shapes"];
  ASSERT_EQ(shapes.size(), 2);
  for (const Json& shape : shapes)
    EXPECT_EQ(shape["weight"], shape["shape"]["tensor_bytes"] == 64 ? 2 : 1) << shape["shape"];
  EXPECT_THAT(apply({"program.py", "8", large}).output,
              AllOf(HasSubstr("n=8 ran with {'BLOCK': 4,"),
                    HasSubstr("n=" + large + " ran with {'BLOCK': 128,")));

  if (is_cuda()) {
    box.write("out/update_table.py", box.read("out/update_table.py") + "DEVICES = ['B7']\n");
  } else {
    edit("out/ksweep_tables.json", R"("host")", R"("cuda")");
  }
  EXPECT_THAT(apply({"program.py", "8"}).output, HasSubstr("its table is for another device"));
}

TEST_P(TunedPrograms, WidenedConfigsAreAppliedFromPython) {
  edit("program.py", "[(4, 1), (64, 1), (128, 1), (64, 4), (64, 0)]", "[(4, 1), (128, 1)]");
  const Ran tuned =
      under({"tune", "-o", "out", "--widen", "--sanitize", "off"}, {"program.py", "4"});
  ASSERT_EQ(tuned.code, 0) << tuned.output;
  EXPECT_EQ(Ran{.results = Json::parse(box.read("out/update.json"))}.statuses(), Strings(25, "ok"));

  const Json pick =
      Json::parse(box.read("out/update_table.json"))["devices"].front()["variants"][0];
  box.environment.push_back("PYTHONPATH=" + project_file("python").string());
  edit("program.py", "for size in", "import ksweep\nksweep.apply('out')\nfor size in");
  edit("program.py", "update.best_config.kwargs",
       "'num_warps={0.num_warps} num_stages={0.num_stages}'.format(update.best_config)");
  const CommandResult applied =
      run_command({{python, "-B", "program.py", "300"}, box.path(), box.environment}, 120);
  const std::string config = pick["parameters"]["config"];
  EXPECT_EQ(applied.output, "n=300 ran with " + config.substr(config.find("num_warps")) + "\n");
}

TEST_P(TunedPrograms, LeaveTheProgramsEnvironmentWorking) {
  box.write("site/sitecustomize.py", "MINE = 'my own'\n");
  box.write("site/mine.py", "");
  box.environment.push_back("PYTHONPATH=" + box.path("site").string());
  const Strings program = {"-c", "import mine, sitecustomize as s; print(s.MINE); exit(5)"};
  EXPECT_THAT(apply(program).output, HasSubstr("name a folder that `ksweep tune` wrote"));
  const Ran tuned = tune(program);
  box.write("out/ksweep_tables.json", R"({"format": 1, "kernels": []})");
  for (const Ran& ran : {tuned, apply(program)}) {
    EXPECT_EQ(ran.code, 5);
    EXPECT_THAT(ran.output, AllOf(HasSubstr("my own"), HasSubstr("called no kernel")));
  }
}

KSWEEP_ON_BOTH_TARGETS(TunedPrograms);

}  // namespace
}  // namespace ksweep::test
