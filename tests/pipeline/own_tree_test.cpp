// Each side of `compare --refs` reads its own files, and runs on its own inputs.

#include "compare/joint_kernel.hpp"
#include "compare/relocation.hpp"
#include "config/sweep.hpp"
#include "model/scopes.hpp"
#include "support/repository.hpp"
#include "targets/registry.hpp"

namespace ksweep::test {
namespace {

class OwnTree : public InRepository {
 protected:
  void SetUp() override {
    InRepository::SetUp();
    if (IsSkipped()) return;
    repo = box.path("repo");
    sweep["shapes"]["n"] = {4};
    mine(sweep)["parameters"]["MODE"] = {0};
  }

  // Commits the sweep, and then makes "inc/time_us.h" ten times slower.
  Ran compare_slowed(const std::string& include = "<time_us.h>") const {
    box.write("repo/a sweep.json", sweep.dump());
    box.write("repo/knobs.h", fmt::format("#include {}\n#define FACTOR 2\n", include));
    box.write("repo/inc/time_us.h", "#define FIRST_US 20\n");
    commit();
    box.write("repo/inc/time_us.h", "#define FIRST_US 200\n");
    fs::remove(box.path("out.json"));
    return compare({"--fail-above", "2%"});
  }

  static void expect_seen(const Ran& ran) {
    ASSERT_EQ(ran.code, 1) << ran.output;
    EXPECT_THAT(ran.verdicts(), ElementsAre("slower")) << ran.output;
    EXPECT_GT(ran.shape()["ratio"], 5);
  }

  std::string repo;
};

TEST_P(OwnTree, AbsolutePathsLeadIntoTheSidesOwnTree) {
  sweep["kernel"]["include"] = {repo + "/inc"};
  expect_seen(compare_slowed());
  sweep["kernel"].erase("include");
  fs::create_directory_symlink(repo, box.path("an alias"));
  sweep["kernel"]["flags"] = {"-I" + box.path("an alias/inc").string()};
  expect_seen(compare_slowed());
  sweep["kernel"].erase("flags");
  expect_seen(compare_slowed("\"" + repo + "/inc/time_us.h\""));
  fs::create_directory_symlink(repo + "/inc", repo + "/link");
  expect_seen(compare_slowed("\"link/time_us.h\""));
  mine(sweep)["source"] = repo + "/kernel.cpp";
  sweep["kernel"]["format"] = 1;
  box.write("repo/config.json", sweep["kernel"].dump());
  sweep["kernel"] = repo + "/config.json";
  expect_seen(compare_slowed("\"inc/time_us.h\""));
}

KSWEEP_ON_STEADY_CLOCKS(OwnTree);

using OwnTreeOnTheHost = OwnTree;

TEST_P(OwnTreeOnTheHost, SearchPathsOfTheEnvironmentDoToo) {
  box.environment.emplace_back();
  for (const std::string& variable :
       {"CPATH=/usr/include:" + repo + "/inc", "CPLUS_INCLUDE_PATH=" + repo + "/inc",
        std::string("CPATH=inc")}) {
    SCOPED_TRACE(variable);
    box.environment.back() = variable;
    expect_seen(compare_slowed());
  }
}

TEST_P(OwnTreeOnTheHost, ResponseFilesDoToo) {
  box.write("repo/relative.rsp", "-Iinc");
  box.write("repo/absolute.rsp", "-I '" + repo + "/inc'");
  box.write("outside.rsp", "@" + repo + "/absolute.rsp");
  for (const std::string& file :
       Strings{"relative.rsp", repo + "/absolute.rsp", box.path("outside.rsp")}) {
    SCOPED_TRACE(file);
    sweep["kernel"]["flags"] = {"@" + file};
    expect_seen(compare_slowed());
  }
}

TEST_P(OwnTreeOnTheHost, AWayBackIntoTheWorkingTreeIsRefused) {
  const auto expect_refusal = [](const Ran& ran) {
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.output, HasSubstr("the working tree"));
  };
  const std::string outside = "#include \"" + repo + "/inc/time_us.h\"\n";
  box.write("outside/time_us.h", outside);
  sweep["kernel"]["include"] = {box.path("outside")};
  expect_refusal(compare_slowed());
  EXPECT_EQ(box.read("outside/time_us.h"), outside);
  sweep["kernel"].erase("include");
  box.environment.push_back("CPATH=" + box.path().string());
  expect_refusal(compare_slowed("<repo/inc/time_us.h>"));
  box.environment.back() = "CXX=c++ -I" + repo + "/inc";
  expect_refusal(compare_slowed());
}

TEST_P(OwnTreeOnTheHost, AGeneratorsHeaderMakesEachSidesOwnInputs) {
  box.write("repo/kernel.cpp", box.read("repo/kernel.cpp") + R"(
    template <int MODE> KERNEL by_input(const float* x, float* y, int n) { reference(x, y, n); spend(x[0]); })");
  box.write("repo/fill.cpp", R"(#include "knobs.h"
    void fill(float* x, int n) { for (int i = 0; i < n; ++i) x[i] = FIRST_US + i; })");
  mine(sweep)["launch"]["entry"] = "by_input<MODE>";
  sweep["kernel"]["buffers"]["x"]["fill"]["generator"] = {
      {"source", "fill.cpp"}, {"launch", launch("fill", {"x", "i32(n)"})}};
  expect_seen(compare_slowed("\"inc/time_us.h\""));
}

KSWEEP_ON_DEVICES(OwnTreeOnTheHost, "scripted");

TEST(SharedInputs, NeedAllThatMakesThemToBeTheSame) {
  const Sandbox box;
  Json sweep = doubling_sweep(box);
  Json& buffers = sweep["kernel"]["buffers"];
  buffers["scale"] = {{"type", "f32"}, {"size", 1}, {"role", "in"}, {"fill", {{"constant", 1}}}};
  buffers["x"]["fill"]["generator"] = Json::parse(R"--({"source": "fill.cpp", "macros": {"K": 1},
      "flags": ["-O1"], "launch": {"entry": "fill<1>", "args": ["x", "scale", "i32(n)"]}})--");
  const auto side = [&](const fs::path& folder, const Json& config, const char* header) {
    box.write(folder / "kernel.cpp", "");
    box.write(folder / "fill.cpp", "#include \"fill.h\"");
    box.write(folder / "fill.h", header);
    return read_sweep(box.write(folder / "sweep.json", config.dump()), target_types());
  };
  const Sweep a = side("a", sweep, "");
  const auto buffers_apart = [&](const Json& config, const char* header = "") {
    const Sweep b = side("b", config, header);
    const JointKernel joint(a.kernel, b.kernel, shape_scope(a.shapes[0], {}));
    Strings names;
    for (const Buffer& buffer : std::span(joint.kernel().buffers).subspan(3))
      names.push_back(buffer.name);
    return names;
  };
  EXPECT_THAT(buffers_apart(sweep), ElementsAre());
  EXPECT_THAT(buffers_apart(sweep, "int changed;"), ElementsAre("x", "scale"));
  const std::vector<std::pair<std::string, Json>> changes = {
      {"x/fill/generator/macros/K", 2},
      {"x/fill/generator/flags/0", "-DFAST"},
      {"x/fill/generator/launch/entry", "fill<2>"},
      {"x/fill/generator/launch/args/2", "i32(n / 2)"},
      {"x/fill/generator/launch/args/2", "f32(n)"},
      {"x/fill/generator/launch/args", {"scale", "x", "i32(n)"}},
      {"scale/fill/constant", 2}};
  for (const auto& [key, value] : changes) {
    Json changed = sweep;
    changed[Json::json_pointer("/kernel/buffers/" + key)] = value;
    EXPECT_THAT(buffers_apart(changed), ElementsAre("x", "scale")) << key;
  }
}

TEST(Relocating, MovesOnlyPathsIntoTheRepository) {
  const Sandbox box;
  const std::string top = fs::canonical(box.path());
  for (const char* file : {"r/a.h", "r old/a.h", "r2/a.h", "r/env/pyvenv.cfg", "r/m.gguf", "c/a.h"})
    box.write(file, "");
  const Relocation relocation(top + "/r", top + "/c");
  const auto in_box = [&](const char* text) { return fmt::format(fmt::runtime(text), top); };
  for (const char* kept : {"{0}/r old/a.h", "{0}/r2/a.h", "{0}/r/../r2", "-Iinc{0}/r", "a / b // c",
                           "{0}/r/env/bin/python", "{0}/r/m.gguf", "{0}/c/a.h"})
    EXPECT_EQ(relocation.text(in_box(kept)), in_box(kept));
  EXPECT_EQ(relocation.text(in_box("-I{0}/r -Wl,-rpath,{0}/r/lib X={0}/r2:{0}/r:{0}/r2/../r/a.h")),
            in_box("-I{0}/c -Wl,-rpath,{0}/c/lib X={0}/r2:{0}/c:{0}/c/a.h"));
}

}  // namespace
}  // namespace ksweep::test
