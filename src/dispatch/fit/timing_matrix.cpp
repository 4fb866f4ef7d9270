#include "dispatch/fit/timing_matrix.hpp"

#include <algorithm>
#include <unordered_map>

#include "expr/parse.hpp"
#include "expr/print.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

std::size_t implementation_position(const VariantName& name, const Results& results) {
  const auto& all = results.implementations;
  return std::find_if(all.begin(), all.end(),
                      [&](const auto& one) { return one.name == name.implementation; }) -
         all.begin();
}

Bindings known_values(const VariantName& name, const Results& results) {
  Bindings known = name.parameters;
  known.insert(known.end(), results.environment.facts.begin(), results.environment.facts.end());
  return known;
}

Expr parse_stored(const std::string& text, const Results& results) {
  try {
    return parse_expression(text);
  } catch (const ExprError& error) {
    throw InputError("the results of {}: implementations: `{}`: {}; restore the file",
                     results.kernel, shorten(text, 80), error.what());
  }
}

TableVariant table_variant(const VariantName& name, const std::vector<Expr>& require,
                           const Results& results) {
  TableVariant variant{name};
  const Bindings known = known_values(name, results);
  for (const Expr& condition : require) {
    const Expr rest = specialise(condition, known);
    if (rest->op != Op::literal || !holds_safely(rest, {})) variant.require.push_back(rest);
  }
  return variant;
}

bool may_be_picked(const VariantResult& result) { return result.time && result.certified != false; }

// Most shapes list the same variants in the same order, which saves looking them up.
const VariantResult* same_as_before(const Results& results, std::size_t shape,
                                    std::size_t position) {
  if (shape == 0) return nullptr;
  const std::vector<VariantResult>& before = results.shapes[shape - 1].variants;
  const bool is_same = position < before.size() &&
                       before[position].name == results.shapes[shape].variants[position].name;
  return is_same ? &before[position] : nullptr;
}

std::vector<VariantName> passed_somewhere(const Results& results) {
  std::unordered_map<std::string, const VariantName*> by_key;
  for (std::size_t shape = 0; shape < results.shapes.size(); ++shape) {
    const std::vector<VariantResult>& variants = results.shapes[shape].variants;
    for (std::size_t i = 0; i < variants.size(); ++i) {
      const VariantResult* before = same_as_before(results, shape, i);
      if (may_be_picked(variants[i]) && (before == nullptr || !may_be_picked(*before)))
        by_key.try_emplace(key_of(variants[i].name), &variants[i].name);
    }
  }
  std::vector<std::tuple<std::size_t, std::string, std::vector<Value>, std::string>> order;
  for (const auto& [key, name] : by_key) {
    std::vector<Value> values;
    for (const Binding& parameter : name->parameters) values.push_back(parameter.value);
    order.emplace_back(implementation_position(*name, results), name->implementation, values, key);
  }
  std::sort(order.begin(), order.end());
  std::vector<VariantName> names;
  for (const auto& one : order) names.push_back(*by_key[std::get<3>(one)]);
  return names;
}

}  // namespace

std::vector<LaunchText> launches_of(const VariantName& name, const Results& results) {
  const std::size_t position = implementation_position(name, results);
  if (position == results.implementations.size()) return {};
  const Bindings known = known_values(name, results);
  const auto put_in = [&](std::string& text) {
    if (!text.empty()) text = to_text(specialise(parse_stored(text, results), known));
  };
  std::vector<LaunchText> launches = results.implementations[position].launches;
  for (LaunchText& launch : launches) {
    for (Strings* sizes : {&launch.grid, &launch.block, &launch.cluster})
      std::for_each(sizes->begin(), sizes->end(), put_in);
    put_in(launch.shared_memory);
    // An entry holds its expressions in braces.
    const Strings pieces = split(launch.entry, '{');
    launch.entry = pieces.at(0);
    for (std::size_t i = 1; i < pieces.size(); ++i) {
      const std::size_t end = std::min(pieces[i].rfind('}'), pieces[i].size());
      const Expr value = specialise(parse_stored(pieces[i].substr(0, end), results), known);
      launch.entry +=
          value->op == Op::literal ? to_token(value->value) : "{" + to_text(value) + "}";
      launch.entry += pieces[i].substr(std::min(end + 1, pieces[i].size()));
    }
  }
  return launches;
}

TimingMatrix::TimingMatrix(const Results& results,
                           const std::function<bool(const TableVariant&)>& admits)
    : results_(&results) {
  // The last list is for implementations that the results do not describe.
  std::vector<std::vector<Expr>> requirements(results.implementations.size() + 1);
  for (std::size_t i = 0; i < results.implementations.size(); ++i) {
    for (const std::string& text : results.implementations[i].require)
      requirements[i].push_back(parse_stored(text, results));
  }
  for (const VariantName& name : passed_somewhere(results)) {
    const std::size_t position = implementation_position(name, results);
    TableVariant variant = table_variant(name, requirements[position], results);
    if (position < results.implementations.size())
      variant.own_tolerance = results.implementations[position].own_tolerance;
    if (!admits(variant)) continue;
    positions_[key_of(name)] = variants_.size();
    variants_.push_back(std::move(variant));
  }
  sort_into_families();

  std::vector<std::optional<std::size_t>> found;
  for (std::size_t shape = 0; shape < results.shapes.size(); ++shape) {
    const std::vector<VariantResult>& listed = results.shapes[shape].variants;
    found.resize(listed.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (same_as_before(results, shape, i) == nullptr) found[i] = find(listed[i].name);
    }
    add_row(results.shapes[shape], found);
  }
}

void TimingMatrix::add_estimate(ShapeResult estimate) {
  const Scope scope = scope_of(estimate.shape);
  for (std::size_t i = 0; i < variants_.size(); ++i) {
    std::vector<bool>& allowed = allowed_[family_[i]];
    if (allowed.size() == rows_.size()) allowed.push_back(variants_[i].is_valid(scope));
  }
  std::vector<std::optional<std::size_t>> found;
  for (const VariantResult& result : estimate.variants) found.push_back(find(result.name));
  add_row(*estimates_.emplace_back(std::make_shared<ShapeResult>(std::move(estimate))), found);
}

void TimingMatrix::add_row(const ShapeResult& shape,
                           const std::vector<std::optional<std::size_t>>& found) {
  const std::size_t at = rows_.size();
  shapes_.push_back(&shape);
  std::vector<Cell>& row = rows_.emplace_back();
  std::vector<std::size_t>& failures = failures_.emplace_back();
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto variant = found[i];
    if (!variant || !allows(at, *variant)) continue;
    const VariantResult& result = shape.variants[i];
    if (may_be_picked(result)) row.push_back({*variant, &result});
    if (!result.time) failures.push_back(*variant);
  }
  std::stable_sort(row.begin(), row.end(),
                   [](const Cell& a, const Cell& b) { return a.variant < b.variant; });
  const auto fastest = std::min_element(row.begin(), row.end(), [](const Cell& a, const Cell& b) {
    return a.result->time->median < b.result->time->median;
  });
  best_.push_back(fastest - row.begin());
}

void TimingMatrix::sort_into_families() {
  std::vector<Scope> scopes;
  for (const ShapeResult& shape : results_->shapes) scopes.push_back(scope_of(shape.shape));
  std::map<Strings, std::size_t> families;
  for (const TableVariant& variant : variants_) {
    Strings texts;
    for (const Expr& condition : variant.require) texts.push_back(to_text(condition));
    const auto [family, is_new] = families.try_emplace(texts, families.size());
    family_.push_back(family->second);
    if (!is_new) continue;
    std::vector<bool>& allowed = allowed_.emplace_back();
    for (const Scope& scope : scopes) allowed.push_back(variant.is_valid(scope));
  }
}

std::optional<std::size_t> TimingMatrix::find(const VariantName& name) const {
  const auto found = positions_.find(key_of(name));
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

const Estimate* TimingMatrix::time(std::size_t shape, std::size_t variant) const {
  const std::vector<Cell>& row = rows_[shape];
  const auto cell =
      std::lower_bound(row.begin(), row.end(), variant,
                       [](const Cell& one, std::size_t wanted) { return one.variant < wanted; });
  return cell != row.end() && cell->variant == variant ? &*cell->result->time : nullptr;
}

}  // namespace ksweep
