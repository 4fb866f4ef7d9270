// Inputs and expected outputs from files.

#include "support/tensor_files.hpp"

namespace ksweep::test {
namespace {

// MODE 0 doubles x, MODE 1 is wrong in one element, and MODE 2 replays its first result.
class RealTensors : public OnTargets {
 protected:
  Json from_files(int modes = 1) const {
    Json sweep = sweep_of(R"(
      KERNEL reference(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = 2 * x[i]; }
      GLOBAL_DATA float kept[8];
      GLOBAL_DATA int kept_n;
      template <int MODE> KERNEL variant(const float* x, float* y, int n) {
        for (int i = 0; i < n; ++i) {
          if (MODE == 2 && kept_n != n) kept[i] = 2 * x[i];
          y[i] = MODE == 2 ? kept[i] : 2 * x[i] + (MODE == 1 && i == 1);
        }
        if (MODE == 2) kept_n = n;
        spend(MODE == 0 ? 30 : 10);
      })",
                          Json::parse(R"({
      "x": {"type": "f32", "size": "n", "role": "in", "fill": "x_{n}.npy"},
      "y": {"type": "f32", "size": "n", "role": "out", "expected": {"file": "y.safetensors", "name": "n{n}.y"}}})"),
                          modes);
    sweep["kernel"].erase("reference");
    sweep["shapes"]["n"] = {2, 3};
    box.write("x_2.npy", npy_of_floats({1, 2}));
    box.write("x_3.npy", npy_of_floats({3, 4, 5}));
    expect_at_3({6, 8, 10});
    return sweep;
  }

  void expect_at_3(const std::vector<float>& values) const {
    box.write("y.safetensors", safetensors_file({{"n2.y", "F32", {2}, bytes_of<float>({2, 4})},
                                                 {"n3.y", "F32", {3}, bytes_of(values)}}));
  }
};

TEST_P(RealTensors, ExpectedOutputsStandForAReferenceAndSayWhatTheyCannotShow) {
  const Ran ran = box.run(from_files(3));
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_THAT(ran.statuses(0), ElementsAre("ok", "wrong", "wrong"));
  EXPECT_THAT(ran.detail(1, 1), HasSubstr("[1] = 9 for 8"));
  EXPECT_THAT(ran.detail(2), HasSubstr("after a launch on others"));
  EXPECT_EQ(ran.variant("MODE", 0)["certified"], true);
  EXPECT_EQ(ran.results["verified"], true);
  EXPECT_THAT(ran.output, HasSubstr("checked only on the inputs that \"expected\" is for"));
}

TEST_P(RealTensors, AReplayIsCaughtOnFixedInputsWithAReferenceToo) {
  Json sweep = from_files(3);
  sweep["kernel"]["buffers"]["y"].erase("expected");
  sweep["kernel"]["reference"] = {{"source", "kernel.cpp"},
                                  {"launch", launch("reference", {"x", "y", "i32(n)"})}};
  EXPECT_THAT(box.run(sweep, {"--shape", "n=3"}).statuses(), ElementsAre("ok", "wrong", "wrong"));
}

TEST_P(RealTensors, IntegersAndBuffersUpdatedInPlaceMayBeExpected) {
  box.write("state.npy", npy_of_floats({1, 2}));
  box.write("after.npy", npy_of_floats({2, 4}));
  box.write("count.npy", npy_file("<i4", "(2,)", bytes_of<int>({0, 7})));
  write_npz(box, "out.npz", {"after.npy", "count.npy"}, true);
  Json sweep = sweep_of(R"(
    template <int MODE> KERNEL variant(float* state, int* count, int) {
      state[0] *= 2, state[1] *= 2, count[1] = 7;
      if (MODE == 0) count[0] = 0;
    })",
                        Json::parse(R"({
      "state": {"type": "f32", "size": 2, "role": "inout", "fill": "state.npy", "expected": {"file": "out.npz", "name": "after"}},
      "count": {"type": "i32", "size": 2, "role": "out", "expected": "out.npz"}})"),
                        2);
  sweep["kernel"].erase("reference");
  EXPECT_THAT(box.run(sweep).statuses(), ElementsAre("ok", "wrong"));
}

KSWEEP_ON_STEADY_CLOCKS(RealTensors);

using TensorConfigs = RealTensors;

TEST_P(TensorConfigs, AMismatchAtAnyShapeExits2BeforeAnythingIsTimed) {
  const Json sweep = from_files();
  box.write("sweep.json", sweep.dump());
  const Ran checked = box.ksweep({"check", "sweep.json"});
  EXPECT_EQ(checked.code, 0);
  EXPECT_THAT(checked.output, Not(HasSubstr("--no-verify")));
  const auto expect_refusal = [&](const std::string& words, const Strings& flags = {}) {
    for (Strings command :
         {Strings{"check", "sweep.json"}, {"run", "sweep.json", "-o", "out.json"}}) {
      command.insert(command.end(), flags.begin(), flags.end());
      const Ran ran = box.ksweep(command);
      EXPECT_EQ(ran.code, 2);
      EXPECT_THAT(ran.output, AllOf(HasSubstr(words), Not(HasSubstr(" us"))));
    }
  };
  expect_refusal("there is no file x_4.npy", {"--shape", "n=2,4"});
  box.write("x_3.npy", npy_file("<f8", "(3,)", bytes_of<double>({3, 4, 5})));
  expect_refusal("x.fill: x_3.npy: it holds f64 (\"<f8\"), but the buffer is f32");
  box.write("x_3.npy", npy_of_floats({3, 4}));
  expect_refusal("it has 2 elements, as [2], but the buffer has 3");
  EXPECT_EQ(box.ksweep({"run", "sweep.json", "-o", "x_3.npy"}).code, 2);
  EXPECT_EQ(box.read("x_3.npy"), npy_of_floats({3, 4}));
}

TEST_P(TensorConfigs, ExpectedValuesThatCouldNeverHoldAreRefused) {
  const auto refusal = [&](const std::string& pointer, const Json& value) {
    Json sweep = from_files();
    sweep["kernel"]["buffers"][Json::json_pointer(pointer)] = value;
    const Ran ran = box.run(sweep);
    EXPECT_EQ(ran.code, 2) << pointer;
    return ran.output;
  };
  EXPECT_THAT(refusal("/x/fill", "normal"), HasSubstr("while \"x\" changes with the seed"));
  EXPECT_THAT(refusal("/x/expected", "x_2.npy"), HasSubstr("x.expected: only the roles"));
  EXPECT_THAT(refusal("/x/fill", "x_{m}.npy"), HasSubstr("unknown name \"m\""));
  EXPECT_THAT(refusal("/x/fill", "{'../x'}.npy"), HasSubstr("cannot hold a /"));
  EXPECT_THAT(refusal("/z", {{"type", "f32"}, {"size", 1}, {"role", "out"}}),
              HasSubstr("the output \"z\" has no \"expected\""));
  const Json sweep = from_files();
  expect_at_3({6, NAN, 10});
  const Ran ran = box.run(sweep);
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.output, HasSubstr("no variant can match \"expected\" at n=3"));
}

TEST_P(TensorConfigs, OtherContentsAreOtherSources) {
  const Json sweep = from_files();
  // A shard's journal is kept.
  const Json first = box.run(sweep, {"--shard", "0/2"}).results;
  EXPECT_EQ(box.run(sweep, {"--shard", "0/2", "--resume"}).code, 0);
  expect_at_3({6, 8, 10.00001F});
  EXPECT_THAT(box.run(sweep, {"--shard", "0/2", "--resume"}).output,
              HasSubstr("differs in its sources"));
  expect_at_3({6, 8, 10});
  const auto digest = [&] {
    return box.run(sweep, {"--shape", "n=2"}).results["provenance"]["source_digest"];
  };
  EXPECT_EQ(digest(), first["provenance"]["source_digest"]);
  box.write("x_3.npy", npy_of_floats({3, 4, 5.00001F}));
  EXPECT_NE(digest(), first["provenance"]["source_digest"]);
}

KSWEEP_ON_DEVICES(TensorConfigs, "scripted");

}  // namespace
}  // namespace ksweep::test
