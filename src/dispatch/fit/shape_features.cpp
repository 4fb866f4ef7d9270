#include "dispatch/fit/shape_features.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dispatch/launches.hpp"

namespace ksweep {
namespace {

constexpr std::size_t knots_per_axis = 5;
constexpr std::size_t most_strings_told_apart = 16;
constexpr std::size_t most_launches_read = 4;
constexpr std::size_t most_regimes = 8;
constexpr std::size_t most_formula_terms = 300;

using ExprList = std::vector<Expr>;

Expr product_of(const ExprList& factors) {
  Expr product = factors.at(0);
  for (std::size_t i = 1; i < factors.size(); ++i)
    product = make_operation(Op::multiply, {product, factors[i]});
  return product;
}

Expr tiles_of(const Expr& size, const Expr& tile) {
  return make_operation(Op::ceil_div, {size, tile});
}

bool reads_an_axis(const Expr& formula, const Bindings& axes) {
  const Strings names = names_in(formula);
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& name) { return find_value(axes, name) != nullptr; });
}

// A persistent kernel caps its grid at what the device holds. Without the cap, it counts the tiles.
Expr uncapped(const Expr& formula) {
  ExprList operands;
  for (const Expr& operand : formula->operands) {
    if (formula->op != Op::min || !contains(names_in(operand), "device.sm_count"))
      operands.push_back(uncapped(operand));
  }
  if (operands.empty()) return formula;
  return formula->op == Op::min && operands.size() == 1 ? operands[0]
                                                        : make_operation(formula->op, operands);
}

// What a count comes to where one side of a sum, a min or a max outweighs the other. A grid is
// often an upper bound, and the blocks that have work then follow one of these.
ExprList regimes_of(const Expr& formula) {
  ExprList regimes;
  if (formula->op == Op::add || formula->op == Op::min || formula->op == Op::max) {
    std::copy_if(formula->operands.begin(), formula->operands.end(), std::back_inserter(regimes),
                 [](const Expr& side) { return side->op != Op::literal; });
    if (regimes.size() == 1 && formula->op != Op::min) regimes.clear();
  } else if (formula->op != Op::multiply) {
    return regimes;
  }
  for (std::size_t i = 0; i < formula->operands.size(); ++i) {
    ExprList operands = formula->operands;
    for (const Expr& regime : regimes_of(formula->operands[i])) {
      operands[i] = regime;
      regimes.push_back(make_operation(formula->op, operands));
    }
  }
  regimes.resize(std::min(regimes.size(), most_regimes));
  return regimes;
}

// The parts of a formula that round, cap or test an axis.
void add_steps(const Expr& formula, const Bindings& axes, std::vector<ShapeFeature>& features) {
  if (!reads_an_axis(formula, axes)) return;
  const Op op = formula->op;
  if (op == Op::ceil_div || op == Op::round_up || op == Op::min || op == Op::next_pow2 ||
      (op >= Op::less && op <= Op::not_equal))
    features.push_back({formula->terms > 5 ? "part" : "", formula});
  for (const Expr& operand : formula->operands) add_steps(operand, axes, features);
}

void add_count(const std::string& name, const Expr& count, const Expr& blocks_per_sm,
               std::vector<ShapeFeature>& features) {
  const Expr sms = make_name("device.sm_count");
  features.push_back({name, count});
  features.push_back({name + "_over_sms", tiles_of(count, sms)});
  features.push_back({name == "blocks" ? "waves" : "waves_of_" + name,
                      tiles_of(count, product_of({blocks_per_sm, sms}))});
}

void add_launch(const LaunchText& launch, std::size_t position, const Results& results,
                std::vector<ShapeFeature>& features) {
  const Expr occupancy = make_name(occupancy_name(position));
  const auto read = [&](const std::string& text) {
    const Expr formula = substitute(parse_stored(text, results), [&](const std::string& name) {
      return name == blocks_per_sm_name ? occupancy : nullptr;
    });
    return formula->terms > most_formula_terms ? make_literal(std::int64_t{1}) : formula;
  };
  ExprList grid;
  for (const std::string& size : launch.grid) grid.push_back(read(size));
  const Expr blocks = product_of(grid);
  const Expr tiles = uncapped(blocks);
  add_count("blocks", blocks, occupancy, features);
  add_count("tiles", tiles, occupancy, features);
  for (const Expr& size : grid) {
    if (uncapped(size)->terms < size->terms)
      features.push_back({"tiles_per_block", tiles_of(uncapped(size), size)});
  }
  for (const Expr& regime : regimes_of(tiles)) add_count("busy_tiles", regime, occupancy, features);
  for (std::size_t i = 0; i < std::min<std::size_t>(grid.size(), 3); ++i)
    features.push_back({grid[i]->terms > 5 ? fmt::format("grid_{}", "xyz"[i]) : "", grid[i]});
  features.push_back({blocks_per_sm_name, occupancy});

  Strings others = launch.block;
  if (!launch.shared_memory.empty()) others.push_back(launch.shared_memory);
  for (const std::string& piece : split(launch.entry, '{')) {
    if (const auto end = piece.rfind('}'); end != std::string::npos)
      others.push_back(piece.substr(0, end));
  }
  for (const std::string& text : others) grid.push_back(read(text));
  for (const Expr& formula : grid) add_steps(formula, results.default_shape, features);
}

bool names_a_tile_of(std::string parameter, std::string axis) {
  for (std::string* name : {&parameter, &axis})
    std::transform(name->begin(), name->end(), name->begin(),
                   [](unsigned char c) { return std::tolower(c); });
  return parameter.ends_with("_" + axis) || parameter.starts_with(axis + "_") ||
         parameter == "b" + axis;
}

// Any one of the tiled axes may be a loop inside the block, as K is in a product of matrices.
void add_named_tiles(const Strings& parameters, const Bindings& axes,
                     std::vector<ShapeFeature>& features) {
  ExprList factors;
  for (const Binding& axis : axes) {
    for (const std::string& parameter : parameters) {
      if (!names_a_tile_of(parameter, axis.name)) continue;
      factors.push_back(tiles_of(make_name(axis.name), make_name(parameter)));
      break;
    }
  }
  for (std::size_t looped = 0; looped <= factors.size(); ++looped) {
    ExprList rest = factors;
    if (looped < rest.size()) rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(looped));
    if (!rest.empty())
      add_count("tiles", product_of(rest), make_literal(std::int64_t{2}), features);
  }
}

}  // namespace

std::string occupancy_name(std::size_t launch) { return fmt::format("occupancy.{}", launch); }

std::vector<ShapeFeature> launch_features(const std::vector<LaunchText>& launches,
                                          const Strings& parameters, const Results& results) {
  std::vector<ShapeFeature> features;
  for (std::size_t i = 0; i < std::min(launches.size(), most_launches_read); ++i) {
    if (!launches[i].grid.empty()) add_launch(launches[i], i, results, features);
  }
  if (features.empty()) add_named_tiles(parameters, results.default_shape, features);
  return features;
}

std::vector<ShapeFeature> axis_features(const std::string& axis, const std::vector<Value>& values,
                                        const Strings& parameters) {
  const Expr name = make_name(axis);
  std::vector<ShapeFeature> features;
  const auto add = [&](Op op, const Expr& left, const Value& right) {
    features.push_back({"", make_operation(op, {left, make_literal(right)})});
  };
  if (std::holds_alternative<std::string>(values[0])) {
    for (const Value& value : std::set(values.begin(), values.end())) {
      if (features.size() < most_strings_told_apart) add(Op::equal, name, value);
    }
    return features;
  }
  features.push_back({"", name});
  for (std::size_t i = 1; i <= knots_per_axis; ++i) {
    const Value& knot = values[values.size() * i / (knots_per_axis + 1)];
    add(Op::min, name, knot);
    add(Op::max, make_operation(Op::subtract, {name, make_literal(knot)}), std::int64_t{0});
  }
  for (const std::int64_t alignment : {4, 16})
    add(Op::equal, make_operation(Op::remainder, {name, make_literal(alignment)}), std::int64_t{0});
  for (const std::string& parameter : parameters)
    features.push_back({"", tiles_of(name, make_name(parameter))});
  return features;
}

}  // namespace ksweep
