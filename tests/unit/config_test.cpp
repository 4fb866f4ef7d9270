#include <random>

#include "config/sweep.hpp"
#include "space/space.hpp"
#include "support/sandbox.hpp"
#include "targets/registry.hpp"

namespace ksweep::test {
namespace {

class Config : public testing::Test {
 protected:
  Sweep read(const std::string& text, const Strings& flags = {}) {
    return read_sweep(box.write("sweep.json", text), target_types(), flags);
  }

  std::string error_of(const std::string& text, const Strings& flags = {}) {
    try {
      const Sweep loaded = read(text, flags);
      const Space space(loaded.kernel);
      return "no error";
    } catch (const InputError& error) {
      return error.what();
    }
  }

  std::string with(const std::string& pointer, const std::string& value) const {
    Json changed = sweep;
    changed[Json::json_pointer(pointer)] = Json::parse(value);
    return changed.dump();
  }

  Strings shapes_of(const std::string& text, const Strings& flags = {}) {
    Strings shapes;
    for (const Shape& shape : read(text, flags).shapes) shapes.push_back(describe(shape));
    return shapes;
  }

  Sandbox box;
  Json sweep = doubling_sweep(box, 2);
};

TEST_F(Config, ErrorsNameTheFileTheKeyAndTheFix) {
  struct Case {
    std::string pointer, value, expected;
  };
  const std::string mine = "/kernel/implementations/mine";
  const std::vector<Case> cases = {
      {"/shape", "{}", "shape: unknown key; did you mean \"shapes\"?"},
      {"/format", "2", "format: this ksweep reads format 1"},
      {"/cache", "\"clod\"", "cache: unknown value \"clod\"; did you mean \"cold\"?"},
      {"/kernel", "\"absent.json\"", "kernel: there is no file"},
      {"/kernel/target", "\"gpu\"", "kernel.target: unknown value \"gpu\"; use one of: cuda, host"},
      {"/kernel/shape/weight", "1", "kernel.shape.weight: \"weight\" is a reserved name"},
      {"/kernel/shape/device", "1", "reserved"},
      {"/kernel/shape/n", "[1, 2]", "kernel.shape.n: expected one default"},
      {"/kernel/shape/n", "1.5", "an integer or a string"},
      {"/kernel/shape/n", "9223372036854775808", "overflow"},
      {"/kernel/define", R"({"a": "b", "b": "a + 1"})", "cycle, a -> b -> a"},
      {"/kernel/define", R"({"a": "2 * b", "b": "nn"})", "kernel.define.b: unknown name \"nn\""},
      {"/kernel/define/n", "1", "already names"},
      {"/kernel/buffers/x/type", "\"fp32\"",
       "x.type: unknown value \"fp32\"; did you mean \"f32\"?"},
      {"/kernel/buffers/x/size", "\"N\"", "x.size: unknown name \"N\" in `N`; did you mean \"n\"?"},
      {"/kernel/buffers/x/size", "\"MODE\"", "x.size: unknown name \"MODE\""},
      {"/kernel/buffers/x/size", "\"device.sm_cuont\"", "did you mean \"device.sm_count\"?"},
      {"/kernel/buffers/x/fill", "\"nromal\"", "did you mean \"normal\"?"},
      {"/kernel/buffers/x/fill", "[1]", "x.fill: expected a range"},
      {"/kernel/buffers/y/fill", "\"zeros\"", "use the role \"inout\""},
      {"/kernel/buffers/y/tolerance", R"({"rel": -1})",
       "tolerance.rel: `-1.0`: a tolerance cannot be negative"},
      {"/kernel/buffers/y/tolerance", R"({"abs": "1e-6 * k"})", "tolerance.abs: unknown name"},
      {mine + "/tolerance", R"({"y": {"abs": "1e-6 * n"}})", "tolerance.y.abs: give a number"},
      {"/kernel/buffers/y", R"({"type": "f32", "size": 1})", "y.role: missing key; add it"},
      {"/kernel/implementations", "{}", "add at least one"},
      {mine + "/source", "\"absent.cpp\"", "mine.source: there is no file"},
      {mine + "/include", "[\"absent\"]", "mine.include[0]: there is no folder"},
      {mine + "/parameters/MODE", "[]", "MODE: the list is empty"},
      {mine + "/parameters/MODE", "[1, 1]", "MODE[1]: 1 is listed twice"},
      {mine + "/parameters/a b", "[1]", "rename it"},
      {mine + "/require", "[\"MOED > 0\"]",
       "require[0]: unknown name \"MOED\" in `MOED > 0`; did you mean \"MODE\"?"},
      {mine + "/require", "[\"blocks_per_sm > 0\"]", "only in a CUDA \"grid\""},
      {mine + "/launch/grid", "1", "launch.grid: a launch on the host target has only"},
      {mine + "/launch/args/0", "\"xx\"", "args[0]: unknown buffer \"xx\"; did you mean \"x\"?"},
      {mine + "/launch/args/2", "\"n\"", "as in \"i32(n)\""},
      {mine + "/launch/args/2", "\"int(n)\"", "unknown scalar type \"int\""},
      {"/kernel/baseline", R"({"implementation": "mien"})", "did you mean \"mine\"?"},
      {"/kernel/baseline", R"({"implementation": "mine"})", "add \"MODE\""},
      {"/kernel/baseline", R"({"implementation": "mine", "parameters": {"MODE": 5}})",
       "use one of: 0, 1"},
      {"/shapes", R"({"m": [1]})", "shapes.m: the kernel's \"shape\" has no axis \"m\""},
      {"/shapes", R"([{"n": "4"}])", "shapes[0].n: expected an integer"},
      {"/shapes", "[]", "shapes: expected a grid"}};
  for (const auto& [pointer, value, expected] : cases) {
    EXPECT_THAT(error_of(with(pointer, value)),
                AllOf(HasSubstr("sweep.json: "), HasSubstr(expected)));
  }
}

TEST_F(Config, BadJsonIsLocated) {
  EXPECT_THAT(error_of(R"({"kernel": {"a": [0, {"b": 1, "b": 2}]}})"),
              HasSubstr("kernel.a[1].b: duplicate key"));
  EXPECT_THAT(error_of("{\n\"format\": 1,\n}"),
              AllOf(HasSubstr("line 3"), HasSubstr("trailing comma")));
  EXPECT_THAT(error_of(" \n"), HasSubstr("empty"));
  EXPECT_THAT(error_of("[1]"), HasSubstr("expected an object"));
  EXPECT_THAT(error_of(sweep["kernel"].dump()), HasSubstr("this is a kernel config"));
}

TEST_F(Config, LimitsAreStated) {
  EXPECT_THAT(error_of(std::string(most_config_bytes + 1, ' ')), HasSubstr("limit of 4 MiB"));
  EXPECT_THAT(error_of(std::string(1'000'000, '[')), HasSubstr("limit of 32 levels"));
  std::vector<int> values(1000);
  std::iota(values.begin(), values.end(), 0);
  sweep["kernel"]["shape"]["m"] = 1;
  EXPECT_THAT(error_of(with("/shapes", Json{{"n", values}, {"m", values}}.dump())),
              HasSubstr("1000000 shapes are past the limit of 100000"));
  for (char name = 'A'; name <= 'L'; ++name)
    mine(sweep)["parameters"][std::string(1, name)] = values;
  EXPECT_THAT(error_of(sweep.dump()),
              HasSubstr("mine.parameters: 2e+36 variants are past the limit"));
}

TEST_F(Config, DefinesCannotExplode) {
  sweep["kernel"]["define"]["d0"] = "n";
  for (int i = 1; i < 60; ++i)
    sweep["kernel"]["define"][fmt::format("d{}", i)] = fmt::format("d{0} + d{0}", i - 1);
  EXPECT_THAT(error_of(sweep.dump()), HasSubstr("past the limit"));
}

TEST_F(Config, OrdinaryEncodingsReadAlike) {
  const std::string plain = with("/kernel/name", "\"caf\xC3\xA9\"");
  const std::string digest = read(plain).kernel.config_digest;
  std::string utf16 = "\xFF\xFE";
  for (const char c : Json::parse(plain).dump(1, ' ', true)) utf16 += {c, '\0'};
  for (const std::string& text :
       {"\xEF\xBB\xBF" + plain, "// note\r\n/* more */" + plain + "\r\n// end", utf16}) {
    EXPECT_EQ(read(text).kernel.config_digest, digest);
  }
}

TEST_F(Config, ShapesAreGridsOrListsWithDefaults) {
  sweep["kernel"]["shape"]["layout"] = "row";
  EXPECT_THAT(shapes_of(sweep.dump()), ElementsAre("n=64 layout=row"));
  const std::string grid = with("/shapes", R"({"n": [1, 2, 1], "layout": ["row", "col"]})");
  EXPECT_THAT(shapes_of(grid),
              ElementsAre("n=1 layout=row", "n=1 layout=col", "n=2 layout=row", "n=2 layout=col"));
  EXPECT_THAT(shapes_of(with("/shapes", R"([{"layout": "col"}, {"n": 3}])")),
              ElementsAre("n=64 layout=col", "n=3 layout=row"));
  EXPECT_THAT(shapes_of(grid, {"n=7"}), ElementsAre("n=7 layout=row", "n=7 layout=col"));
  EXPECT_THAT(shapes_of(grid, {"n=7, 8", "layout=9"}), ElementsAre("n=7 layout=9", "n=8 layout=9"));
  EXPECT_THAT(error_of(grid, {"n=1.5"}), HasSubstr("not a 64-bit integer"));
  EXPECT_THAT(error_of(grid, {"layuot=a"}), HasSubstr("did you mean \"layout\"?"));
  EXPECT_THAT(error_of(grid, {"n"}), HasSubstr("AXIS=VALUE"));
}

TEST_F(Config, PathsAreRelativeToTheFileThatHoldsThem) {
  Json kernel = sweep["kernel"];
  kernel["format"] = 1;
  box.write("configs/kernel.cpp", "");
  box.write("configs/k.json", kernel.dump());
  const Sweep loaded = read(with("/kernel", "\"configs/k.json\""));
  EXPECT_EQ(loaded.kernel.implementations[0].program.source, box.path("configs/kernel.cpp"));
}

TEST_F(Config, AnyValueAnywhereIsReadOrRefusedByName) {
  const Json leaves = sweep.flatten();
  const Strings values = {"null",  "true", "-1",   "1e300", "\"\"",       "\"n\"",
                          "\"(\"", "[]",   "[[]]", "{}",    "{\"a\": {}}"};
  std::mt19937 random(3);
  for (int trial = 0; trial < 600; ++trial) {
    Json::json_pointer pointer(std::next(leaves.begin(), random() % leaves.size()).key());
    if (random() % 2 == 0) pointer = pointer.parent_pointer();
    EXPECT_THAT(error_of(with(pointer.to_string(), values[random() % values.size()])),
                testing::AnyOf("no error", HasSubstr("sweep.json: ")));
  }
}

TEST_F(Config, SpaceNumbersEveryCombinationAndAppliesRequire) {
  mine(sweep)["parameters"] = Json::parse(R"({"MODE": [1, 2, 4], "KIND": ["a", "b"]})");
  mine(sweep)["require"] = {"tile != 4", "64 / (tile - 4) != 0", "KIND == 'a' || MODE == 4"};
  sweep["kernel"]["define"]["tile"] = "2 * MODE";
  sweep["kernel"]["implementations"]["plain"] = sweep["kernel"]["reference"];
  const Sweep loaded = read(sweep.dump());
  const Space space(loaded.kernel);
  ASSERT_EQ(space.size(), 7);
  Strings allowed;
  for (const VariantId id : Constraints(space, shape_scope(loaded.shapes[0], {})).enumerate()) {
    const Candidate candidate = space.candidate(id);
    allowed.push_back(describe(candidate.parameters));
    EXPECT_EQ(space.find({candidate.implementation->name, candidate.parameters}), id);
  }
  EXPECT_THAT(allowed, ElementsAre("MODE=1 KIND=a", "MODE=4 KIND=a", "MODE=4 KIND=b", ""));
}

}  // namespace
}  // namespace ksweep::test
