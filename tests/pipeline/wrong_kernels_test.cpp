// A wrong kernel never wins, and never reaches a table. docs/certification.md lists these kinds.
// With --gtest_shuffle, each of --gtest_repeat gives the sweeps another seed.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

struct WrongKind {
  std::string name;
  std::string caught;  // A pattern for its detail.
  std::string body;    // `right()` writes the right output, and `launches` counts the earlier ones.
};

const std::vector<WrongKind> caught_at_first_launch = {
    {"last element is off", "^wrong values", "right(); y[n - 1] += 1;"},
    {"one NaN", "^NaN in output", "right(); y[n / 2] = NAN;"},
    {"writes nothing", "^output not written", ""},
    {"drops its tail", "^output not written", "compute(x, y, n / 8 * 8);"},
    {"writes past the end", "^wrote outside", "compute(x, y, n + 1);"},
    {"writes before the start", "^wrote outside", "right(); y[-1] = 0;"},
    {"changes its input", "^changed the input", "right(); x[3] = 0;"},
    {"masks a read past the end by a product", "^(NaN in|output not written)",
     "right(); y[0] += x[n] * (n < 0);"},
    {"masks a read before the start by a product", "^(NaN in|output not written)",
     "right(); y[0] += x[-1] * (n < 0);"},
    {"adds to its output", "^(NaN in|output not written)",
     "for (int i = 0; i < n; ++i) y[i] += 3 * x[i] + 1;"},
    {"takes scratch to be zero", "^(NaN in|output not written)", "right(); y[0] += scratch[0];"},
};

const std::vector<WrongKind> caught_while_timed = {
    {"works only once", "^while it was timed: output not written", "if (launches == 0) right();"},
    {"works on every other launch", "^while it was timed: output not written",
     "if (launches % 2 == 0) right();"},
    {"overruns in one later launch", "^while it was timed: wrote outside",
     "right(); if (launches == 1) y[n] = 7;"},
    {"overruns far in later launches", "^while it was timed: wrote outside",
     "right(); if (launches > 0) y[n + 4000] = 7;"},
    {"changes its input in later launches", "^while it was timed: changed the input",
     "right(); if (launches > 0) x[5] += 1;"},
};

const std::vector<WrongKind> caught_by_certification = {
    {"replays its first result", "^certification, on fresh inputs",
     "if (launches == 0) compute(x, kept, n); for (int i = 0; i < n; ++i) y[i] = kept[i];"},
    {"replays while the address stays", "^certification, on fresh inputs",
     "if (address != x) compute(x, kept, n); address = x; for (int i = 0; i < n; ++i) y[i] = "
     "kept[i];"},
    {"keeps its result in scratch", "^certification, on fresh inputs",
     "if (scratch[n] != 1) compute(x, scratch, n); scratch[n] = 1; for (int i = 0; i < n; ++i) "
     "y[i] = scratch[i];"},
    {"trusts any number in its output", "^certification, on fresh inputs",
     "if (y[0] != y[0]) right();"},
    {"trusts its output by the first element", "^certification, on nearly right outputs",
     "if (!(fabsf(y[0] - (3 * x[0] + 1)) < 1e-5F)) right();"},
    {"keeps its first output's address", "^certification, at moved addresses",
     "if (launches == 0) address = y; compute(x, address, n);"},
    {"takes a maximum past the end", "^certification, at moved addresses",
     "right(); y[0] += fmaxf(x[n], 100) - 100;"},
    {"takes a minimum past the end", "^certification, in repeated launches",
     "right(); y[0] += fminf(x[n], -100) + 100;"},
    {"adds past the end of its input", "wrote outside \"x\"", "right(); x[n] += 1e37F;"},
    {"reads past the end of its output", "^certification, at moved addresses",
     "right(); y[0] += y[n] * (n < 0);"},
    {"uses a table that another variant fills", "^certification, on the inputs of another seed",
     "for (int i = 0; i < n; ++i) y[i] = shared_factor * x[i] + 1;"},
    {"reads on-chip memory that it never wrote", "(NaN in|output not written)",
     "ON_CHIP volatile float unset[512]; right(); y[0] += unset[n] * (n < 0);"},
    {"is wrong once in ten", "wrong values",
     "right(); if ((unsigned(x[0] * x[0] * 1e6F) + launches) * 2654435761U / 1024 % 10 == 0) y[n / "
     "3] += 1;"},
    {"stops working after 100 launches", "output not written", "if (launches < 100) right();"},
    {"remembers its last input and result", "^certification, timed on inputs that it has seen",
     "bool is_same = true; for (int i = 0; i < n; ++i) { is_same &= seen[i] == x[i]; seen[i] = "
     "x[i]; }"
     "if (!is_same) { compute(x, kept, n); spend(400); } for (int i = 0; i < n; ++i) y[i] = "
     "kept[i];"},
};

class WrongKernels : public OnTargets {
 protected:
  // MODE 0 is right and slow. The others follow in the order of `kinds`.
  Json sweep_for(const std::vector<WrongKind>& kinds) const {
    std::string source = fmt::format("#define ON_CHIP {}\n", is_cuda() ? "__shared__" : "") + R"(
      GLOBAL_DATA float shared_factor;
      inline void compute(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = 3 * x[i] + 1; }
      KERNEL reference(float* x, float*, float* y, int n) { compute(x, y, n); }
      template <int MODE> KERNEL variant(float* x, float* scratch, float* y, int n) {
        static int count;
        static float kept[512], seen[512];
        static float* address;
        const int launches = count++;
        const auto right = [&] { shared_factor = 3; compute(x, y, n); };
        spend(20);
        if constexpr (MODE == 0) { right(); spend(1000); }
    )";
    for (std::size_t i = 0; i < kinds.size(); ++i)
      source += fmt::format("if constexpr (MODE == {}) {{ {} }}\n", i + 1, kinds[i].body);
    Json sweep =
        sweep_of(source + "}", Json::parse(R"({"x": {"type": "f32", "size": "n", "role": "in"},
                                  "scratch": {"type": "f32", "size": "n + 1", "role": "scratch"},
                                  "y": {"type": "f32", "size": "n", "role": "out"}})"),
                 static_cast<int>(kinds.size()) + 1);
    sweep["shapes"]["n"] = {131};
    return sweep;
  }

  Ran run(const Json& sweep, Strings flags = {}) const {
    const int seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
    flags.insert(flags.end(), {"--seed", std::to_string(seed), "-j", "1"});
    return box.run(sweep, flags);
  }

  void expect_only_the_first_to_win(const Ran& ran) const {
    ASSERT_EQ(ran.code, 0) << ran.output;
    for (const Json& shape : ran.results["shapes"]) {
      EXPECT_EQ(shape["winner"]["parameters"]["MODE"], 0);
      EXPECT_EQ(shape["variants"][0].value("certified", false), true);
    }
    ASSERT_EQ(box.ksweep({"export", "out.json", "-o", "table.json"}).code, 0);
    const Json variants = Json::parse(box.read("table.json"))["devices"].front()["variants"];
    ASSERT_EQ(variants.size(), 1);
    EXPECT_EQ(variants[0]["parameters"]["MODE"], 0);
  }

  void expect_all_caught(const std::vector<WrongKind>& kinds, const Strings& flags = {}) const {
    const Ran ran = run(sweep_for(kinds), flags);
    ASSERT_NO_FATAL_FAILURE(expect_only_the_first_to_win(ran));
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      EXPECT_EQ(ran.statuses()[i + 1], "wrong") << kinds[i].name;
      EXPECT_THAT(ran.detail(i + 1), testing::ContainsRegex(kinds[i].caught)) << kinds[i].name;
    }
  }
};

TEST_P(WrongKernels, NoneOfAnyKindWinsOrIsExported) {
  std::vector<WrongKind> all = caught_at_first_launch;
  all.insert(all.end(), caught_while_timed.begin(), caught_while_timed.end());
  all.insert(all.end(), caught_by_certification.begin(), caught_by_certification.end());
  expect_all_caught(all);
}

TEST_P(WrongKernels, TimingFindsTheCulpritInEveryCacheMode) {
  std::vector<WrongKind> kinds = caught_while_timed;
  expect_all_caught(kinds, {"--cache", "warm"});
  // The sets that `steady` rotates over have only short guard zones.
  std::erase_if(kinds, [](const WrongKind& kind) { return kind.name.starts_with("overruns far"); });
  expect_all_caught(kinds, {"--cache", "steady"});
}

TEST_P(WrongKernels, ZerosFailWhateverTheTolerance) {
  Json sweep = sweep_for({{"zeros", "", "for (int i = 0; i < n; ++i) y[i] = 0;"}});
  sweep["kernel"]["buffers"]["y"]["tolerance"]["abs"] = 100;
  const Ran ran = run(sweep);
  expect_only_the_first_to_win(ran);
  EXPECT_THAT(ran.detail(1), HasSubstr("no nearer to the reference than zeros"));
}

TEST_P(WrongKernels, AnInPlaceKernelCannotSkipWhatItWroteItself) {
  const Ran ran =
      run(sweep_of(R"(
    KERNEL reference(float* state, int n) { for (int i = 0; i < n; ++i) state[i] = 1 - state[i]; }
    template <int MODE> KERNEL variant(float* state, int n) {
      static float written;
      if (MODE == 1 && state[0] == written) return;
      for (int i = 0; i < n; ++i) state[i] = 1 - state[i];
      written = state[0];
      spend(200);
    })",
                   Json::parse(R"({"state": {"type": "f32", "size": "n", "role": "inout"}})"), 2));
  expect_only_the_first_to_win(ran);
  EXPECT_THAT(ran.detail(1), HasSubstr("in a second launch on its own output"));
}

KSWEEP_ON_BOTH_TARGETS(WrongKernels);

using WrongGpuKernels = WrongKernels;

TEST_P(WrongGpuKernels, TheSanitizerFindsARaceAndAnUnusedStrayRead) {
  Json sweep = sweep_of(
      R"(
    template <int MODE> __device__ float mirrored(const float* x, int n) {
      __shared__ float tile[256];
      const int t = threadIdx.x;
      float sum = 0;
      for (int first = 0; first < n; first += 256) {
        const float loaded = MODE == 2 || first + t < n ? *(volatile float*)(x + first + t) : 0;
        tile[t] = first + t < n ? loaded : 0;
        __syncthreads();
        sum += tile[255 - t];
        if (MODE != 1) __syncthreads();
      }
      return sum;
    }
    KERNEL reference(const float* x, float* y, int n) { y[threadIdx.x] = mirrored<0>(x, n); }
    template <int MODE> KERNEL variant(const float* x, float* y, int n) {
      y[threadIdx.x] = mirrored<MODE>(x, n);
      spend(MODE == 0 ? 50 : 0);
    })",
      Json::parse(
          R"({"x": {"type": "f32", "size": "n", "role": "in"}, "y": {"type": "f32", "size": 256, "role": "out"}})"),
      3);
  sweep["kernel"]["reference"]["launch"]["block"] = mine(sweep)["launch"]["block"] = 256;
  sweep["shapes"]["n"] = {1000, 4096};
  const Ran ran = run(sweep, {"--sanitize", "auto"});
  if (ran.results["certification"]["sanitizer"] == "not installed")
    GTEST_SKIP() << "no compute-sanitizer";
  expect_only_the_first_to_win(ran);
  EXPECT_THAT(ran.statuses(1), ElementsAre("ok", "wrong", "wrong"));
  EXPECT_THAT(ran.detail(2), HasSubstr("memcheck: Invalid __global__ read of size 4 bytes"));
}

KSWEEP_ON_DEVICES(WrongGpuKernels, "cuda");

}  // namespace
}  // namespace ksweep::test
