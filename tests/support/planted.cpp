#include "support/planted.hpp"

#include <cmath>

#include "expr/parse.hpp"

namespace ksweep::test {

std::int64_t axis(const Bindings& shape, const std::string& name) {
  return as_integer(*find_value(shape, name));
}

std::vector<Bindings> grid_of(const std::vector<std::pair<std::string, std::vector<Value>>>& axes) {
  std::vector<Bindings> shapes(1);
  for (const auto& [name, values] : axes) {
    std::vector<Bindings> crossed;
    for (const Bindings& shape : shapes) {
      for (const Value& value : values) crossed.emplace_back(shape).push_back({name, value});
    }
    shapes = crossed;
  }
  return shapes;
}

std::vector<Value> counting(std::int64_t first, std::int64_t last) {
  std::vector<Value> values;
  while (first <= last) values.emplace_back(first++);
  return values;
}

bool is_allowed(const Results& results, const Bindings& shape, std::int64_t variant) {
  Scope scope = scope_of(shape);
  scope.set_all(results.environment.facts);
  scope.set("V", variant);
  const Strings& require = results.implementations[0].require;
  return std::all_of(require.begin(), require.end(), [&](const std::string& text) {
    return holds_safely(parse_expression(text), scope);
  });
}

Results planted_results(const std::vector<Bindings>& shapes, std::int64_t variants,
                        const Planter& planter, const Strings& require) {
  Results results;
  results.kernel = "planted";
  results.default_shape = shapes[0];
  results.environment = {"cuda", "Card", "cupti", "cold", 0.001, "", "", {{"device.sm_count", 6}}};
  results.implementations = {{"impl", {{"V", counting(0, variants - 1)}}, require}};
  for (const Bindings& values : shapes) {
    ShapeResult& shape = results.shapes.emplace_back(ShapeResult{values});
    for (std::int64_t v = 0; v < variants; ++v) {
      const Planted planted =
          is_allowed(results, values, v) ? planter(values, v) : Status::excluded;
      VariantResult& variant = shape.variants.emplace_back(VariantResult{{"impl", {{"V", v}}}});
      if (const auto* time = std::get_if<double>(&planted)) {
        variant.time = {*time, *time, *time, 3};
      } else {
        variant.outcome = {std::get<Status>(planted), "planted"};
      }
    }
    if (const VariantResult* best = shape.fastest())
      shape.winner = Finalist{best->name, *best->time};
  }
  return results;
}

Bindings random_shape(std::mt19937& random) {
  const std::array<std::int64_t, 4> extremes = {0, -7, INT64_MAX, INT64_MIN};
  const auto size = [&] {
    return random() % 12 == 0 ? extremes[random() % 4] : static_cast<std::int64_t>(random() % 70);
  };
  return {{"m", size()},
          {"n", size()},
          {"layout", std::string(1, static_cast<char>('a' + random() % 4))}};
}

Results random_results(std::mt19937& random) {
  const Strings conditions = {"n % pow2(V % 4) == 0",
                              "m <= 16 * (V + 1)",
                              "layout != 'b' || V % 2 == 0",
                              "V < 2 || m * n / (V - 1) > device.sm_count",
                              "V == 0 || ceil_div(m, n - 8) < 9 - V",
                              "V % 3 != 1 || sqrt(m) < 5.5",
                              "V != 2 || next_pow2(m) >= m + V",
                              "m - 4 * V >= -9"};
  Strings require;
  for (const std::string& condition : conditions) {
    if (random() % 4 == 0) require.push_back(condition);
  }
  std::vector<Bindings> shapes =
      grid_of({{"m", {1, 4, 9, 16, 33, 64}}, {"n", {2, 8, 21, 32}}, {"layout", {"a", "b", "c"}}});
  std::shuffle(shapes.begin(), shapes.end(), random);
  shapes.resize(1 + random() % shapes.size());
  const auto variants = static_cast<std::int64_t>(1 + random() % 8);
  std::uniform_real_distribution<double> unit;
  std::vector<std::array<double, 4>> costs(variants);
  for (auto& cost : costs)
    cost = {unit(random), unit(random) / 30, unit(random) / 30, unit(random) / 3};
  const double noise = unit(random) / 10;
  const auto failure_odds = 20 + random() % 400;
  Results results = planted_results(
      shapes, variants,
      [&](const Bindings& shape, std::int64_t v) -> Planted {
        if (random() % failure_odds == 0) return static_cast<Status>(1 + random() % 6);
        const auto& [fixed, per_m, per_n, for_a] = costs[v];
        const double time = 1 + fixed + per_m * axis(shape, "m") + per_n * axis(shape, "n") +
                            (shape[2].value == Value("a") ? for_a : 0);
        return 10 * time * (1 + noise * unit(random));
      },
      require);
  for (ShapeResult& shape : results.shapes) {
    std::erase_if(shape.variants, [&](const VariantResult& /*one*/) { return random() % 30 == 0; });
    if (shape.winner && shape.find(shape.winner->name) == nullptr) shape.winner.reset();
  }
  return results;
}

Bindings tiled_shape(std::mt19937& random) {
  const auto size = [&] {
    return static_cast<std::int64_t>(std::exp2(static_cast<double>(random() % 12'001) / 1000));
  };
  return {{"m", size()}, {"n", size()}};
}

double tiled_us(const Bindings& shape, std::int64_t variant) {
  const double rows = 8 << variant % 3;
  const double columns = 16 << variant / 3;
  const double tiles = std::ceil(axis(shape, "m") / rows) * std::ceil(axis(shape, "n") / columns);
  return 2 + std::ceil(tiles / 12) * (rows * columns + 150) / 100;
}

Results tiled_results(std::mt19937& random, std::size_t shapes, double noise) {
  std::map<std::string, Bindings> distinct;
  while (distinct.size() < shapes) {
    const Bindings shape = tiled_shape(random);
    distinct[describe(shape)] = shape;
  }
  std::vector<Bindings> listed;
  for (const auto& one : distinct) listed.push_back(one.second);
  std::normal_distribution<double> normal;
  Results results =
      planted_results(listed, tiled_variants, [&](const Bindings& shape, std::int64_t v) {
        return tiled_us(shape, v) * (1 + noise * normal(random));
      });
  results.environment.facts = {{"device.sm_count", 12}};
  results.implementations[0].launches = {
      {"tiles", {"ceil_div(m, 8 << V % 3)", "ceil_div(n, 16 << V / 3)"}, {"128"}}};
  return results;
}

Fitted fit(std::vector<Results> results, const FitOptions& options) {
  std::vector<ResultsFile> files;
  for (Results& one : results) files.push_back({"results.json", std::move(one)});
  return fit_table(pool_results(std::move(files), false), options);
}

std::int64_t picked(const Table& table, const Bindings& shape) {
  const DeviceTable& device = table.devices[0];
  const auto pick = device.select(shape);
  return pick ? axis(device.variants[*pick].name.parameters, "V") : -1;
}

}  // namespace ksweep::test
