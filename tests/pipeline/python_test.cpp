// Python functions as programs.

#include "support/python.hpp"
#include "model/choices.hpp"
#include "support/repository.hpp"

namespace ksweep::test {
namespace {

using PythonPrograms = InPython;

TEST_P(PythonPrograms, TakeWhatTheyNameAndReturnOrWriteTheirOutputs) {
  Json sweep = python_sweep(R"(
def variant(y, x, n, twice, seed, MODE, unset=7, **rest):
    assert (n, twice, seed, unset) == (64, 128, 5, 7) or seed != 5
    assert rest == {"NAME": "a \"b\"", "FAST": True, "SCALE": 1.0} and type(rest["SCALE"]) is float
    assert tuple(x.shape) == (3, n) and x.dtype == xp.float32
    print("noise " * 3)
    if MODE == 0: y[...] = x + x
    if MODE == 1: return x + x
    if MODE == 2: return {"y": x + x}
    if MODE == 3: return ((x + x).reshape(-1),)
    if MODE == 4: return xp.multiply(x, 2, out=y)
    if MODE == 5: return xp.asarray(x, dtype=xp.float64) * 2
    if MODE >= 6:
        rows = xp.concatenate([x + x, x[:, : MODE - 3]], 1)[:, :n]
        return rows if MODE <= 7 else xp.concatenate([x, x + x], 1)[:, n:]
)",
                            9);
  sweep["kernel"]["define"]["twice"] = "2 * n";
  mine(sweep)["parameters"].update({{"NAME", "a \"b\""}, {"FAST", true}, {"SCALE", 1.0}});
  box.environment.emplace_back("CXX=no-such-compiler");
  const Ran ran = box.run(sweep, {"--seed", "5"});
  EXPECT_EQ(ran.statuses(), Strings(9, "ok"));
  EXPECT_THAT(ran.output, AllOf(Not(HasSubstr("noise noise")), Not(HasSubstr("warning"))));
  EXPECT_THAT(ran.results["environment"]["compiler"].get<std::string>(), HasSubstr("Python 3."));
  EXPECT_FALSE(fs::exists(box.path("__pycache__")));
}

TEST_P(PythonPrograms, RaceWithCompiledKernelsAndCheckThem) {
  Json sweep = sweep_of(R"(template <int MODE> KERNEL variant(const float* x, float* y, int n) {
    for (int i = 0; i < 3 * n; ++i) y[i] = (2 + MODE) * x[i];
  })",
                        Json::parse(R"({"x": {"type": "f32", "dims": [3, "n"], "role": "in"},
                                        "y": {"type": "f32", "dims": [3, "n"], "role": "out"}})"),
                        2);
  box.write("ops.py", prelude());
  sweep["kernel"]["reference"] = sweep["kernel"]["implementations"]["library"] =
      python_function("reference");
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok", "wrong", "ok"));
}

TEST_P(PythonPrograms, PrepareAndGenerateInputsInEachLayout) {
  Json sweep = python_sweep(R"(
def pad(n, MODE): return {"padded": n + 3 * MODE + 1, "factor": [2]}
def count(padded, last): last[0] = padded - 1
def steps(padded, seed): return [seed + i for i in range(padded)]
def variant(x, factor, ramp, padded, last, seed, n, MODE):
    assert padded == n + 3 * MODE + 1 == len(ramp) == last + 1
    return x * factor + (ramp[last] - last - seed)
)",
                            2);
  Json& kernel = sweep["kernel"];
  kernel["layout"] = "MODE";
  kernel["buffers"]["factor"] = {{"type", "f32"}, {"size", 1}, {"role", "in"}, {"fill", "zeros"}};
  kernel["buffers"]["ramp"] = {{"type", "i32"},
                               {"size", "padded"},
                               {"role", "in"},
                               {"fill", {{"generator", python_function("steps")}}}};
  kernel["prepare"] = Json::parse(R"([{"python": "ops.py:pad", "yields": "padded"},
                                      {"python": "ops.py:count", "yields": "last"}])");
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok", "ok"));
}

TEST_P(PythonPrograms, SeeStridesAndLeaveTheirGapsAlone) {
  Json sweep = python_sweep(R"(
def variant(x, y, MODE):
    assert (x.stride() if hasattr(x, "stride") else tuple(s // 4 for s in x.strides)) == (1, 3)
    y[:, MODE:] = 2 * x[:, MODE:]
)",
                            2);
  sweep["kernel"]["buffers"]["x"]["strides"] = {1, 3};
  for (const Json& strides : {Json{"n + 5", 1}, Json{1, 3}, Json{2, 7}}) {
    sweep["kernel"]["buffers"]["y"]["strides"] = strides;
    EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok", "wrong")) << strides;
  }
}

TEST_P(PythonPrograms, RunInEveryCacheMode) {
  Json sweep =
      python_sweep("def variant(x, y, MODE): return x + x if MODE else xp.add(x, x, out=y)", 2);
  for (const std::string& mode : names_of<CacheMode>())
    EXPECT_THAT(box.run(sweep, {"--cache", mode}).statuses(), ElementsAre("ok", "ok")) << mode;
}

TEST_P(PythonPrograms, AFaultIsThatVariantsStatus) {
  const Ran ran = box.run(python_sweep(R"(
class OutOfResources(Exception): pass
def inner(): raise ValueError("no such block")
def variant(x, MODE):
    if MODE == 1: inner()
    if MODE == 2: raise OutOfResources("shared memory")
    if MODE == 3: print("last words"); os.abort()
    while MODE == 4: time.sleep(1)
    if MODE == 5: raise SystemExit(3)
    if MODE == 6: return {"yy": x}
    if MODE == 7: return x.T * 2
    return x * 2
)",
                                       9),
                          {"--timeout", "0.3"});
  ASSERT_THAT(ran.statuses(), ElementsAre("ok", "launch_error", "excluded", "crash", "timeout",
                                          "launch_error", "launch_error", "launch_error", "ok"));
  EXPECT_THAT(ran.detail(1), AllOf(testing::StartsWith("ValueError: no such block\nTraceback"),
                                   HasSubstr("\"ops.py\", line 6, in inner")));
  EXPECT_THAT(ran.detail(3), HasSubstr("last words"));
  EXPECT_THAT(ran.detail(6), HasSubstr("did you mean \"y\""));
  EXPECT_THAT(ran.detail(7), HasSubstr("the shape [64, 3]"));
}

TEST_P(PythonPrograms, ImportsAreNoTimeoutAndASpareWorkerHasDoneThem) {
  box.write("slow.py", "import time\ntime.sleep(1.5)\n");
  const Ran ran = box.run(python_sweep(R"(
open(f"imported.{os.getpid()}", "w").close()
def variant(x, MODE):
    if MODE == 1:
        open("seen", "w").write(str(sum(name.startswith("imported.") for name in os.listdir())))
        os.abort()
    import slow
    return x * 2
)",
                                       2),
                          {"--timeout", "0.1"});
  EXPECT_THAT(ran.statuses(), ElementsAre("ok", "crash"));
  // The process that read the signatures, the worker, and its replacement.
  EXPECT_GE(std::stoi(box.read("seen")), 3);
}

TEST_P(PythonPrograms, WrongKernelsAreCaught) {
  const std::vector<std::pair<std::string, std::string>> kinds = {
      {"right(); y[2, -1] += 1", "^wrong values"},
      {"pass", "^output not written"},
      {"y[:, :60] = 2 * x[:, :60]", "^output not written"},
      {"right(); longer(y)[-1] = 0", "^wrote outside"},
      {"right(); x[0, 3] = 0", "^changed the input"},
      {"y += 2 * x", "^(NaN in|output not written)"},
      {"right(); y[0, 0] += 0 * longer(x)[-1]", "^(NaN in|output not written)"},
      {"launches or right()", "^while it was timed: output not written"},
      {"right(); x[0, 5] += min(launches, 1)", "^while it was timed: changed the input"},
      {"return kept.setdefault(MODE, 2 * x)", "^certification, on fresh inputs"},
      {"kept.setdefault(MODE, y)[...] = 2 * x", "^(certification|while it was timed)"},
      {"y[...] = shared.get('factor', 0) * x", "^certification"},
      {"launches < 100 and right()", "output not written"},
  };
  std::string code = R"(
kept, shared, counts = {}, {}, {}
def longer(array):
    if hasattr(array, "strides"):
        return xp.lib.stride_tricks.as_strided(array, (array.size + 1,), (4,))
    face = dict(shape=(array.numel() + 1,), typestr="<f4", data=(array.data_ptr(), False), version=2)
    return xp.as_tensor(type("Memory", (), {"__cuda_array_interface__": face}), device="cuda")
def variant(x, y, MODE):
    launches = counts[MODE] = counts.get(MODE, -1) + 1
    def right(): shared["factor"] = 2; y[...] = 2 * x
    if MODE == 0: [right() for _ in range(200)]
)";
  for (std::size_t i = 0; i < kinds.size(); ++i)
    code += fmt::format("    if MODE == {}: {}\n", i + 1, kinds[i].first);
  const Ran ran = box.run(python_sweep(code, static_cast<int>(kinds.size()) + 1));
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_EQ(ran.shape()["winner"]["parameters"]["MODE"], 0);
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    EXPECT_EQ(ran.statuses()[i + 1], "wrong") << kinds[i].first;
    EXPECT_THAT(ran.detail(i + 1), testing::ContainsRegex(kinds[i].second)) << kinds[i].first;
  }
}

TEST_P(PythonPrograms, OnceLaunchesOneAndShowsWhatItPrints) {
  box.write("sweep.json",
            python_sweep("def variant(x, MODE): print('from inside'); return x * 2").dump());
  const Ran ran = box.ksweep({"run", "sweep.json", "--once"});
  EXPECT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.output, HasSubstr("from inside"));
}

TEST_P(PythonPrograms, TheDecodeKernelAgreesWithPyTorch) {
  use_python(box, {"torch"});
  if (IsSkipped()) return;
  const fs::path file = is_cuda() ? "configs/gdn_decode.json" : "configs/gdn_decode_host.json";
  Json kernel = Json::parse(try_read_file(file).value(), nullptr, true, true);
  for (Json& one : kernel["implementations"])
    one["source"] = project_file("configs") / one["source"].get<std::string>();
  kernel["reference"] = {{"python", project_file("kernels/gdn_decode/reference.py:decode")},
                         {"arrays", "torch"}};
  const Ran ran =
      box.run({{"format", 1}, {"kernel", kernel}, {"shapes", {{"batch", {2}}}}}, {"--budget", "3"});
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.statuses(), testing::Each(testing::AnyOf("ok", "excluded")));
}

KSWEEP_ON_BOTH_TARGETS(PythonPrograms);

using PythonConfigs = InPython;

TEST_P(PythonConfigs, AreRefusedWithTheFix) {
  const Json good = python_sweep(R"(
def variant(x, MODE): return x * 2
def misspelt(x, MODES): pass
def broken(x): raise KeyError("in the reference")
)");
  box.write("bad.py", "1 / 0\n");
  box.write("dies.py", "import os\nos.abort()\n");
  box.write("needs.py", "import no_such_package\n");
  box.write("x.npy", npy_file("<f4", "(4,)", std::string(16, '\0')));
  const std::vector<std::tuple<std::string, Json, int, std::string>> cases = {
      {"/implementations/mine/python", "ops.py:varient", 2, "did you mean \"variant\""},
      {"/implementations/mine/python", "ops.py:misspelt", 2, "did you mean \"MODE\""},
      {"/implementations/mine/python", "ops.py", 2, "name a file and a function"},
      {"/implementations/mine/python", "gone.py:f", 2, "there is no file"},
      {"/implementations/mine/python", "bad.py:f", 2, "ZeroDivisionError"},
      {"/implementations/mine/python", "dies.py:f", 2, "signal 6"},
      {"/implementations/mine/python", "needs.py:f", 3, "imports no_such_package"},
      {"/implementations/mine/source", "ops.py", 2, "neither built nor launched"},
      {"/implementations/mine/arrays", "cupy", 2, "numpy"},
      {"/reference/python", "ops.py:broken", 2, "in the reference"},
      {"/shape/x", 1, 2, "both a buffer and a value"},
      {"/buffers/x/size", 1, 2, "\"dims\" gives the size"},
      {"/buffers/x/strides", {1}, 2, "give 2 strides"},
      {"/buffers/x",
       Json::parse(R"({"type": "f32", "dims": 4, "strides": 2, "role": "in", "fill": "x.npy"})"), 2,
       "either order"},
      {"/buffers/x/dims", {-3, "-n"}, 2, "make it 0 or more"},
  };
  for (const auto& [key, value, code, words] : cases) {
    Json sweep = good;
    sweep["kernel"][Json::json_pointer(key)] = value;
    const Ran ran = box.run(sweep);
    EXPECT_EQ(ran.code, code) << key << ran.output;
    EXPECT_THAT(ran.output, AllOf(HasSubstr("sweep.json"), HasSubstr(words)));
  }
}

TEST_P(PythonConfigs, OnlyTheyNeedAnInterpreter) {
  box.environment = {"KSWEEP_PYTHON=no-such-python"};
  const Ran ran = box.run(python_sweep("def variant(x, MODE): return x * 2"));
  EXPECT_EQ(ran.code, 3);
  EXPECT_THAT(ran.output, AllOf(HasSubstr("no-such-python"), HasSubstr("KSWEEP_PYTHON")));
  EXPECT_EQ(box.run(doubling_sweep(box)).code, 0);
}

TEST_P(PythonConfigs, AParameterThatNothingTakesDrawsAWarning) {
  EXPECT_THAT(box.run(python_sweep("def variant(x): return x * 2", 2)).output,
              HasSubstr("the parameter MODE changes neither"));
}

TEST_P(PythonConfigs, TheDigestFollowsImportsEvenInsideFunctions) {
  box.write("helpers/__init__.py", "");
  box.write("helpers/outer.py", "from .inner import FACTOR\n");
  box.write("helpers/inner.py", "FACTOR = 2\n");
  const Json sweep = python_sweep(R"(
def variant(x, MODE):
    from helpers import outer
    return x * outer.FACTOR
)");
  const auto digest = [&] { return box.run(sweep).results["provenance"]["source_digest"]; };
  const Json first = digest();
  box.write("unrelated.py", "");
  EXPECT_EQ(digest(), first);
  box.write("helpers/inner.py", "FACTOR = 2.0\n");
  EXPECT_NE(digest(), first);
}

TEST_P(PythonConfigs, NarrowFloatsArriveWithTheirTypes) {
  use_python(box, {"ml_dtypes"});
  if (IsSkipped()) return;
  Json sweep = python_sweep(R"(
def copied(x): return x.copy()
def variant(x, kind, MODE):
    assert (x.dtype.name, x.shape[1]) == {"bf16": ("bfloat16", 64), "e4m3": ("float8_e4m3fn", 64), "e2m1": ("uint8", 32)}[kind]
    return x
)");
  Json& kernel = sweep["kernel"];
  kernel["reference"] = python_function("copied");
  kernel["shape"]["kind"] = kernel["buffers"]["x"]["type"] = kernel["buffers"]["y"]["type"] =
      "kind";
  sweep["shapes"]["kind"] = {"bf16", "e4m3", "e2m1"};
  const Ran ran = box.run(sweep);
  for (const std::size_t at : {0, 1, 2}) EXPECT_THAT(ran.statuses(at), ElementsAre("ok"));
}

TEST_P(PythonConfigs, RangesEndInATable) {
  Json sweep = python_sweep(R"(
def variant(x, n, MODE):
    time.sleep(0.0005 * (MODE == (n < 100)))
    return x * 2
)",
                            2);
  sweep["shapes"]["n"] = {{"min", 10}, {"max", 1000}};
  ASSERT_EQ(box.run(sweep, {"--time-limit", "4"}).code, 0);
  ASSERT_EQ(box.ksweep({"export", "out.json", "-o", "table.json"}).code, 0);
  ASSERT_EQ(box.ksweep({"export", "table.json", "-o", "table.py"}).code, 0);
  const CommandResult picks = run_command(
      {{"python3", "-Bc",
        "import table; print([table.select(n=n)['parameters']['MODE'] for n in (20, 500)])"},
       box.path()},
      60);
  EXPECT_EQ(picks.output, "[0, 1]\n");
}

KSWEEP_ON_DEVICES(PythonConfigs, "host");

using PythonBranches = InRepository;

TEST_P(PythonBranches, EachSideImportsItsOwnModules) {
  use_python(box, {"numpy"});
  if (IsSkipped()) return;
  box.write("repo/knobs.py", "SECONDS = 0.003\n");
  box.write("repo/ops.py", R"(import time
def variant(x, MODE):
    import knobs
    time.sleep(knobs.SECONDS * (1 + MODE))
    return x * 2
)");
  mine(sweep) = {{"python", "ops.py:variant"}, {"parameters", {{"MODE", {0, 1}}}}};
  set_knobs(200);
  commit();
  box.write("repo/knobs.py", "SECONDS = 0.001\n");
  EXPECT_THAT(compare().verdicts(), ElementsAre("faster", "faster"));
}

KSWEEP_ON_DEVICES(PythonBranches, "host");

}  // namespace
}  // namespace ksweep::test
