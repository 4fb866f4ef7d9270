// The JSON table, the C++ header and the Python module, each run by its own language.

#include "dispatch/export/formats.hpp"
#include "expr/parse.hpp"
#include "expr/print_code.hpp"
#include "support/planted.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

class GeneratedCode : public testing::Test {
 protected:
  std::string output_of(const Strings& command) const {
    const CommandResult result = run_command({command, box.path()}, 200);
    EXPECT_TRUE(result.ending.succeeded()) << result.output;
    return result.output;
  }

  std::string run_cpp(const std::string& source) const {
    box.write("main.cpp", "#include <iostream>\n" + source);
    output_of({"c++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "-pedantic",
               "-fsanitize=undefined", "main.cpp", "-o", "main"});
    return output_of({"./main"});
  }

  std::string run_python(const std::string& source) const {
    return output_of({"python3", "-B", "-W", "error", box.write("main.py", source)});
  }

  // All three must give the same V at each shape.
  void expect_agreement(const std::vector<Table>& tables,
                        const std::vector<Bindings>& shapes) const {
    Strings cpp_shapes;
    Strings python_shapes;
    for (const Bindings& shape : shapes) {
      Strings cpp;
      Strings python;
      for (const auto& [name, value] : shape) {
        cpp.push_back(code_literal(value, Language::cpp));
        python.push_back(name + "=" + code_literal(value, Language::python));
      }
      cpp_shapes.push_back("{" + join(cpp) + "}");
      python_shapes.push_back("dict(" + join(python) + ")");
    }
    std::string includes;
    std::string calls;
    std::string python = fmt::format("shapes = [{}]\n", join(python_shapes));
    std::string expected;
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const std::string name = fmt::format("t{}", i);
      const Table stored = read_table(box.write(name + ".json", table_json(tables[i])));
      EXPECT_EQ(table_json(stored), box.read(name + ".json"));
      for (const Bindings& shape : shapes) expected += fmt::format("{} ", picked(stored, shape));
      if (stored.devices[0].variants.empty()) expected.resize(expected.size() - 3 * shapes.size());
      if (stored.devices[0].variants.empty()) continue;
      box.write(name + ".hpp", cpp_header(tables[i], name));
      box.write(name + ".py", python_module(tables[i]));
      includes += fmt::format("#include \"{}.hpp\"\n", name);
      calls += fmt::format(
          "for (auto& s : shapes) {{ auto v = {}::select({{s.m, s.n, s.layout}}); std::cout << (v "
          "? v->V : -1) << ' '; }}\n",
          name);
      python += fmt::format(
          "import {0}\nfor s in shapes: v = {0}.select(**s); print(v['parameters']['V'] if v else "
          "-1, end=' ')\n",
          name);
    }
    EXPECT_EQ(run_python(python), expected);
    EXPECT_EQ(run_cpp(fmt::format("{}using namespace std::literals;\nstruct {{ std::int64_t m, n; "
                                  "std::string_view layout; }} shapes[] = {{{}}};\n"
                                  "int main() {{ {} }}",
                                  includes, join(cpp_shapes), calls)),
              expected);
  }

  Sandbox box;
};

TEST_F(GeneratedCode, AgreesWithTheTableOnRandomShapes) {
  std::mt19937 random(21);
  std::vector<Table> tables;
  while (tables.size() < 25) tables.push_back(fit({random_results(random)}).table);
  std::vector<Bindings> shapes =
      grid_of({{"m", {1, 9, 33}}, {"n", {8, 21}}, {"layout", {"a", "b"}}});
  while (shapes.size() < 300) shapes.push_back(random_shape(random));
  expect_agreement(tables, shapes);
}

TEST_F(GeneratedCode, AgreesWithTablesThatHaveCosts) {
  std::mt19937 random(22);
  Results results = tiled_results(random, 200, 0.01);
  results.implementations[0].require = {"V != 1 || n % 2 == 0", "V != 4 || layout != 'b'"};
  results.default_shape.push_back({"layout", "a"});
  for (ShapeResult& shape : results.shapes)
    shape.shape.push_back({"layout", random() % 2 == 0 ? "a" : "b"});
  const Table table = fit({results}, {.cross_validates = false}).table;
  ASSERT_FALSE(table.devices[0].costs.empty());

  std::vector<Bindings> shapes;
  while (shapes.size() < 600) {
    Bindings& shape = shapes.emplace_back(random_shape(random));
    if (random() % 4 != 0) std::ranges::copy(tiled_shape(random), shape.begin());
  }
  expect_agreement({table}, shapes);
}

// Within the bounds that its features set, a cost is written without checks.
TEST_F(GeneratedCode, CostsAgreeAtTheEdgesOfTheirBoundsAndWhereTheyFail) {
  const Bindings axes = {{"m", 1}, {"n", 1}, {"layout", "a"}};
  const auto cost = [](const std::string& time) {
    return Cost{{{"m", parse_expression("min(max(m, 0), 5000000000)")},
                 {"small", parse_expression("min(max(n, 1), 50)")}},
                parse_expression(time)};
  };
  std::vector<Table> tables;
  for (const char* time :
       {"m / small % 9", "ceil_div(m, small) % 9", "round_up(m, 7) - m", "ceil_div(40, small)",
        "round_up(20, small) - 20", "(m > 9 ? 2000000000 : 1) * (small > 7 ? 3 : 2) / 1000000000",
        "m * m % 9", "8 / n", "ceil_div(2147483647, small + 1) % 9", "(small - 9) / 2",
        "8 * (layout == 'a')"}) {
    DeviceTable device{{"cuda", "Card", "", ""},
                       {{{"impl", {{"V", 0}}}}, {{"impl", {{"V", 1}}}}},
                       {{.picks = {0, 1}, .costs = {0, 1}}}};
    device.costs = {cost(time), cost("4")};
    tables.push_back({"k", axes, 0, true, {}, {device}});
  }
  const std::vector<Value> sizes = {INT64_MIN, -7, 0, 1, 2, 7, 10, 49, std::int64_t{1} << 32,
                                    INT64_MAX};
  expect_agreement(tables, grid_of({{"m", sizes}, {"n", sizes}, {"layout", {"a", "d"}}}));
}

TEST_F(GeneratedCode, TellsWhatIsCoveredAndHowToLaunch) {
  Results results = planted_results(grid_of({{"n", {64, 4096}}, {"type", {"f16", "f32"}}}), 1,
                                    [](auto&, auto) { return 5.0; });
  results.environment.facts = {{"device.sm_count", 10}, {"device.arch", 90}};
  results.implementations[0].launches = {
      {"first<{type}>", {"min(n, blocks_per_sm * device.sm_count)"}, {"256"}, {}, "n"},
      {"second", {"2", "n"}, {"32", "4"}, {"2"}, "", "n < 100"},
      {"third", {"a_yield"}, {"32"}}};
  for (ShapeResult& shape : results.shapes) {
    const std::string type = to_token(shape.shape[1].value);
    shape.variants[0].builds = {{"impl", type, {}, Resources{type == "f16" ? 32 : 128}}};
  }
  const Table table = fit({results}).table;
  box.write("table.hpp", cpp_header(table, "t"));
  box.write("table.py", python_module(table));
  run_cpp(R"(#include "table.hpp"
    static_assert(t::covers({100, "f32"}) && !t::covers({63}) && !t::covers({4097}) &&
                  !t::covers({100, "f64"}) && !t::covers({100, "f32", "another card"}));
    static_assert(t::launch({999, "f16"})->grid[0] == 80 && t::launch({999, "f32"})->grid[0] == 20 &&
                  t::launch({60000, "f16"})->grid[0] == 30 && t::launch({999})->shared_memory == 999);
    constexpr auto second = *t::launch({7}, 1);
    static_assert(second.grid[1] == 7 && second.grid[2] == 1 && second.block[1] == 4 && second.cluster[0] == 2);
    static_assert(second.pdl && !second.cooperative && !t::launch({999})->pdl);
    static_assert(!t::launch({7}, 2) && !t::launch({7}, 3) && !t::launch({65536}));
    int main() {})");
  EXPECT_EQ(run_python(R"(from table import covers, launch
print(covers(n=100, type="f32"), covers(n=63), covers(n=100, type="f64"), covers(device="another card"))
print(launch(n=999, type="f32")["grid"], launch(2, n=7), launch(n=65536))
print(launch(1, n=7))
)"),
            "True False False False\n(20, 1, 1) None None\n"
            "{'grid': (2, 7, 1), 'block': (32, 4, 1), 'cluster': (2, 1, 1), 'shared_memory': 0, "
            "'pdl': True, 'cooperative': False}\n");
}

TEST_F(GeneratedCode, FollowsCAndTakesOverflowAsFalse) {
  const Strings conditions = {"m / n == -1",
                              "m % n < 0",
                              "m + n > 0",
                              "m - n > 0",
                              "m * n >= 0",
                              "-m < 5",
                              "abs(m) < 9",
                              "ceil_div(m, n) < 1",
                              "round_up(m, n) > 40",
                              "(m << n) != 0",
                              "(m >> n) < 1",
                              "pow2(n) > m",
                              "next_pow2(m) > n",
                              "sqrt(m) >= 7",
                              "m / (n * 1.0) > 1.5",
                              "(m & 3) + (n | 1) > (~m ^ n)",
                              "min(m, n, 9) < max(n / 2.5, 3)",
                              "!m || (m > n) + (n > 3) == 1",
                              "(layout < 'c' ? m : n) % 2",
                              "(m > 9 ? 'a' : 'b') == layout",
                              "n == 0 || 8 % n",
                              "-(m * 0.5) < abs(n - 20.5) - 30"};
  const Bindings axes = {{"m", 1}, {"n", 1}, {"layout", "a"}};
  std::vector<Table> tables;
  for (const std::string& text : conditions) {
    const TableVariant variant{{"impl", {{"V", 0}}}, {parse_expression(text)}};
    tables.push_back(
        {"k", axes, 0, true, {}, {{{"cuda", "Card", "", ""}, {variant}, {{{}, {0}}}}}});
  }
  const std::vector<Value> sizes = {
      INT64_MIN, -50, -7, -1, 0, 1, 2, 7, 48, 49, 62, 63, 64, std::int64_t{1} << 32, INT64_MAX};
  expect_agreement(tables, grid_of({{"m", sizes}, {"n", sizes}, {"layout", {"a", "d"}}}));
}

TEST_F(GeneratedCode, SurvivesKeywordsQuotesAndSeveralDevices) {
  const std::string odd = "a \"b\" '''\\\n*/ ?\?/ \xF0\x9F\x98\x80\\";
  Results first = planted_results(grid_of({{"class", {1, 9}}, {"lambda", {odd, "x"}}}), 2,
                                  [&](const Bindings& shape, std::int64_t v) {
                                    return (shape[1].value == Value(odd)) == (v == 1) ? 1.0 : 2.0;
                                  });
  first.kernel = "2 new\\";
  for (ShapeResult& shape : first.shapes) {
    for (VariantResult& one : shape.variants) {
      const bool is_second = axis(one.name.parameters, "V") == 1;
      one.name = {odd,
                  {{"int", is_second ? Value(2.5) : 1},
                   {"index", is_second},
                   {"linux", is_second ? Value(odd) : 7}}};
    }
  }
  Results second = first;
  second.environment.device = odd;
  for (ShapeResult& shape : second.shapes) shape.variants.pop_back();
  const Table table = fit({first, second}).table;
  box.write("odd", odd);
  box.write("table.hpp", cpp_header(table, table.kernel));
  box.write("table.py", python_module(table));
  EXPECT_EQ(run_cpp(R"(#include <fstream>
    #include "table.hpp"
    namespace t = k2_new_;
    static_assert(t::select({1, "x", "Card"})->int_ == 1 && !t::select({1, "x"}) && !t::select({1, "x", "Nope"}));
    template <bool B> void show() { std::cout << B; }
    int main() {
      std::string odd;
      std::getline(std::ifstream("odd"), odd, '\0');
      std::cout << t::select({1, odd, "Card"})->linux_ << t::select({1, odd, odd})->linux_;
      t::dispatch({1, odd, "Card"}, [](auto pick) { show<pick.index_>(); });
    })"),
            odd + "71");
  EXPECT_EQ(run_python(R"(import pathlib, table
odd = pathlib.Path("odd").read_text(encoding="utf-8")
assert table.select(device="Card", **{"lambda": odd}) == {"implementation": odd, "parameters": {"int": 2.5, "index": True, "linux": odd}}
print(table.select(device=odd, **{"lambda": odd})["parameters"]["linux"], table.select(device="Nope"))
for call in (table.select, lambda: table.select(device="Card", clas=1)):
    try: call()
    except (ValueError, TypeError) as error: print(type(error).__name__)
)"),
            "7 None\nValueError\nTypeError\n");
}

}  // namespace
}  // namespace ksweep::test
