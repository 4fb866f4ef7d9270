#include "dispatch/fit/feature_table.hpp"

#include <algorithm>

#include "expr/print.hpp"

namespace ksweep {
namespace {

constexpr std::int64_t largest_feature = std::int64_t{1} << 44;
constexpr std::int64_t least_tile = 8;
constexpr std::size_t most_features = 160;
constexpr std::size_t most_feature_terms = 200;

// Nothing for an operation that is left to `evaluate`. Bounds have shown that none can fail.
std::optional<std::int64_t> quick_operation(Op op, std::int64_t a, std::int64_t b) {
  switch (op) {
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return a * b;
    case Op::divide:
      return a / b;
    case Op::ceil_div:
      return a / b + (a % b != 0 ? 1 : 0);
    case Op::min:
      return std::min(a, b);
    case Op::max:
      return std::max(a, b);
    default:
      return std::nullopt;
  }
}

// Evaluates formulas at all shapes at once. Variants share most of their parts, so it keeps those.
class FormulaCache {
 public:
  FormulaCache(const TimingMatrix& timings, const Positions& shapes, const NameBounds& bounds)
      : shapes_(&shapes), bounds_(&bounds), all_shapes_(timings.shape_count()) {
    for (const std::size_t shape : shapes) scopes_.push_back(scope_of(timings.shape(shape)));
  }

  // Formulas with equal values share one result.
  std::shared_ptr<const FeatureValues> values_of(const Expr& formula) {
    const std::vector<std::int64_t>& integers = integers_of(formula);
    auto& known = by_values_[integers];
    const auto scale =
        static_cast<double>(std::max<std::int64_t>(bounds_of(formula, *bounds_).most, 1));
    if (!known) {
      known =
          std::make_shared<FeatureValues>(FeatureValues{std::vector<float>(all_shapes_), scale});
      for (std::size_t i = 0; i < integers.size(); ++i)
        known->by_shape[(*shapes_)[i]] =
            static_cast<float>(static_cast<double>(integers[i]) / scale);
    }
    return known;
  }

  bool varies(const Expr& formula) {
    const std::vector<std::int64_t>& integers = integers_of(formula);
    return std::adjacent_find(integers.begin(), integers.end(), std::not_equal_to()) !=
           integers.end();
  }

 private:
  const std::vector<std::int64_t>& integers_of(const Expr& formula) {
    const auto [place, is_new] = by_text_.try_emplace(to_text(formula));
    std::vector<std::int64_t>& values = place->second;
    if (!is_new) return values;
    if (formula->op == Op::literal) {
      values.assign(scopes_.size(), as_integer(formula->value));
    } else if (formula->operands.size() == 2 && quick_operation(formula->op, 1, 1)) {
      values = integers_of(formula->operands[0]);
      const std::int64_t* right = integers_of(formula->operands[1]).data();
      for (std::int64_t& value : values)
        value = quick_operation(formula->op, value, *right++).value_or(0);
    } else {
      for (const Scope& scope : scopes_) values.push_back(as_integer(evaluate(formula, scope)));
    }
    return values;
  }

  const Positions* shapes_;
  const NameBounds* bounds_;
  std::size_t all_shapes_;
  std::vector<Scope> scopes_;
  std::map<std::string, std::vector<std::int64_t>> by_text_;
  std::map<std::vector<std::int64_t>, std::shared_ptr<FeatureValues>> by_values_;
};

// The axes at some shapes: those with one value, and the values in order of the others.
struct AxisValues {
  AxisValues(const TimingMatrix& timings, const Positions& shapes) {
    for (std::size_t axis = 0; axis < timings.shape(0).size(); ++axis) {
      const std::string& name = timings.shape(0)[axis].name;
      // An imported file may have an axis whose name no formula can spell.
      if (!is_identifier(name) || name == "true" || name == "false") continue;
      std::vector<Value> values;
      for (const std::size_t shape : shapes) values.push_back(timings.shape(shape)[axis].value);
      std::sort(values.begin(), values.end());
      if (values.front() == values.back()) {
        fixed.push_back({name, values[0]});
      } else {
        varying.emplace_back(name, std::move(values));
      }
    }
  }

  Bindings fixed;
  std::vector<std::pair<std::string, std::vector<Value>>> varying;
};

// Puts in all that is known of one variant.
class FeatureResolver {
 public:
  FeatureResolver(const TimingMatrix& timings, std::size_t variant, const AxisValues& axes,
                  const NameBounds& bounds)
      : axes_(&axes), bounds_(&bounds) {
    const TableVariant& own = timings.variants()[variant];
    known_ = known_values(own.name, timings.results());
    known_.insert(known_.end(), axes.fixed.begin(), axes.fixed.end());
    for (std::size_t i = 0; i < own.launches.size(); ++i) {
      const Expr fitting =
          occupancy_of(own.launches[i], i, timings.builds(variant), timings.results());
      const Expr one = make_literal(std::int64_t{1});
      const Expr rest = fitting ? simplify(specialise(fitting, known_), bounds) : one;
      occupancies_[occupancy_name(i)] =
          rest->terms <= most_feature_terms / 2 ? make_operation(Op::max, {rest, one}) : one;
    }
  }

  // A feature that the variant lacks, or that is unsafe for it, is 1.
  Expr resolve(const Expr& feature) const {
    const Expr rest =
        simplify(substitute(specialise(feature, known_),
                            [&](const std::string& name) {
                              return occupancies_.contains(name) ? occupancies_.at(name) : nullptr;
                            }),
                 *bounds_);
    const Bounds bounds = bounds_of(rest, *bounds_);
    const Strings names = names_in(rest);
    const bool reads_axes = std::all_of(names.begin(), names.end(), [&](const std::string& name) {
      return std::any_of(axes_->varying.begin(), axes_->varying.end(),
                         [&](const auto& axis) { return axis.first == name; });
    });
    const bool is_usable = reads_axes && rest->terms <= most_feature_terms && !bounds.may_fail &&
                           bounds.least >= 0 && bounds.most <= largest_feature;
    return is_usable ? rest : make_literal(std::int64_t{1});
  }

 private:
  const AxisValues* axes_;
  const NameBounds* bounds_;
  Bindings known_;
  std::map<std::string, Expr> occupancies_;
};

double instructions_for(const Expr& formula) {
  const Op op = formula->op;
  if (op == Op::name) return 4;  // An axis is held within its bounds.
  if (op != Op::divide && op != Op::remainder && op != Op::ceil_div && op != Op::round_up)
    return op == Op::add || op == Op::subtract || op == Op::multiply ? 1 : 3;
  return formula->operands[1]->op == Op::literal ? 3 : 16;
}

void list_steps(const Expr& formula, std::map<std::string, std::size_t>& numbers,
                std::vector<FeatureTable::Step>& steps) {
  if (formula->op == Op::literal) return;
  const std::size_t number = numbers.try_emplace(to_text(formula), numbers.size()).first->second;
  if (std::any_of(steps.begin(), steps.end(),
                  [&](const auto& one) { return one.number == number; }))
    return;
  steps.push_back({number, instructions_for(formula)});
  for (const Expr& operand : formula->operands) list_steps(operand, numbers, steps);
}

// Implementations with the same grids make one group.
std::vector<Positions> variants_by_grid(const RegretMatrix& matrix, const Positions& shapes) {
  std::map<Strings, Positions> by_grid;
  for (std::size_t i = 0; i < matrix.variants().size(); ++i) {
    if (std::none_of(shapes.begin(), shapes.end(), [&](std::size_t shape) {
          return matrix.state(shape, i) == RegretMatrix::State::timed;
        }))
      continue;
    const VariantName& name = matrix.timings().variants()[matrix.variants()[i]].name;
    const ImplementationSummary* own = implementation_of(name, matrix.timings().results());
    Strings grids;
    for (const LaunchText& launch : own != nullptr ? own->launches : std::vector<LaunchText>())
      grids.insert(grids.end(), launch.grid.begin(), launch.grid.end());
    by_grid[grids.empty() ? Strings{"", name.implementation} : grids].push_back(i);
  }
  std::vector<Positions> groups;
  for (auto& group : by_grid) groups.push_back(std::move(group.second));
  return groups;
}

std::vector<ShapeFeature> features_of(const RegretMatrix& matrix, const Positions& variants,
                                      const AxisValues& axes) {
  const Results& results = matrix.timings().results();
  Strings tiles;
  std::vector<LaunchText> launches;
  for (const std::size_t variant : variants) {
    const VariantName& name = matrix.timings().variants()[matrix.variants()[variant]].name;
    if (const auto* own = implementation_of(name, results); own != nullptr && launches.empty())
      launches = own->launches;
    for (const auto& [parameter, value] : name.parameters) {
      const auto* size = std::get_if<std::int64_t>(&value);
      if (size != nullptr && *size >= least_tile && !contains(tiles, parameter))
        tiles.push_back(parameter);
    }
  }
  std::vector<ShapeFeature> features;
  for (const auto& [axis, values] : axes.varying) {
    for (ShapeFeature& feature : axis_features(axis, values, tiles))
      features.push_back(std::move(feature));
  }
  const std::vector<ShapeFeature> launched = launch_features(launches, tiles, results);
  features.insert(features.begin(), launched.begin(), launched.end());
  // Of equal features the first stays, and the plain axes are the easiest to read.
  std::stable_partition(features.begin(), features.end(), [](const ShapeFeature& one) {
    return one.formula->op == Op::name && one.name.empty();
  });
  return features;
}

}  // namespace

FeatureTable::FeatureTable(const RegretMatrix& matrix, const Positions& shapes)
    : formulas(matrix.variants().size()), steps(formulas.size()), places(formulas.size()) {
  const TimingMatrix& timings = matrix.timings();
  const AxisValues axes(timings, shapes);
  for (const auto& [name, values] : axes.varying) {
    if (const auto* least = std::get_if<std::int64_t>(&values.front()))
      bounds[name] = {*least, std::get<std::int64_t>(values.back())};
  }
  FormulaCache cache(timings, shapes, bounds);
  std::map<std::string, std::size_t> step_numbers;
  for (const Positions& variants : variants_by_grid(matrix, shapes)) {
    VariantGroup& group = groups.emplace_back(VariantGroup{variants, {}});
    group.features.resize(variants.size());
    std::vector<FeatureResolver> resolvers;
    for (const std::size_t variant : variants) {
      places[variant] = {groups.size() - 1, resolvers.size()};
      resolvers.emplace_back(timings, matrix.variants()[variant], axes, bounds);
    }
    std::set<std::vector<std::shared_ptr<const FeatureValues>>> seen;
    for (const ShapeFeature& feature : features_of(matrix, variants, axes)) {
      std::vector<Expr> resolved;
      std::vector<std::shared_ptr<const FeatureValues>> values;
      bool varies = false;
      for (const FeatureResolver& resolver : resolvers) {
        values.push_back(cache.values_of(resolved.emplace_back(resolver.resolve(feature.formula))));
        varies |= cache.varies(resolved.back());
      }
      if (!varies || seen.size() == most_features || !seen.insert(values).second) continue;
      for (std::size_t i = 0; i < variants.size(); ++i) {
        group.features[i].push_back(values[i]);
        formulas[variants[i]].push_back({feature.name, resolved[i]});
        list_steps(resolved[i], step_numbers, steps[variants[i]].emplace_back());
      }
    }
  }
  step_count = step_numbers.size();
}

}  // namespace ksweep
