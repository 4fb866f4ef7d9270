#include "dispatch/fit/timing_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "dispatch/coverage.hpp"
#include "expr/print.hpp"

namespace ksweep {
namespace {

// A kernel that is compiled anew for each size has thousands.
constexpr std::size_t most_builds_noted = 64;

bool may_be_picked(const VariantResult& result) { return result.time && result.certified != false; }

// A variant as the results list it, at any of their shapes.
struct ListedVariant {
  const VariantName* name;
  bool may_be_picked = false;
  std::vector<BuildsAt> builds{};
};

struct Listing {
  std::vector<ListedVariant> variants;
  std::vector<std::vector<std::size_t>> by_shape;  // A place in `variants` for each result.
};

Listing listing_of(const Results& results) {
  Listing listing;
  std::unordered_map<std::string, std::size_t> by_key;
  std::vector<std::size_t> places;
  for (const ShapeResult& shape : results.shapes) {
    const std::size_t known = places.size();
    places.resize(shape.variants.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      const VariantResult& result = shape.variants[i];
      // Most shapes list the same variants in the same order, which saves looking them up.
      if (i >= known || *listing.variants[places[i]].name != result.name) {
        places[i] = by_key.try_emplace(key_of(result.name), by_key.size()).first->second;
        if (places[i] == listing.variants.size()) listing.variants.push_back({&result.name});
      }
      ListedVariant& variant = listing.variants[places[i]];
      variant.may_be_picked |= may_be_picked(result);
      if (result.time && variant.builds.size() < most_builds_noted &&
          std::none_of(variant.builds.begin(), variant.builds.end(),
                       [&](const auto& one) { return *one.builds == result.builds; }))
        variant.builds.push_back({&shape.shape, &result.builds});
    }
    listing.by_shape.push_back(places);
  }
  return listing;
}

// The places of the variants that may be picked somewhere, in the config's order.
std::vector<std::size_t> in_config_order(const Listing& listing, const Results& results) {
  std::vector<std::tuple<std::size_t, std::string, std::vector<Value>, std::string, std::size_t>>
      order;
  for (std::size_t i = 0; i < listing.variants.size(); ++i) {
    if (!listing.variants[i].may_be_picked) continue;
    const VariantName& name = *listing.variants[i].name;
    const ImplementationSummary* own = implementation_of(name, results);
    std::vector<Value> values;
    for (const Binding& parameter : name.parameters) values.push_back(parameter.value);
    order.emplace_back(own != nullptr ? own - results.implementations.data() : INT64_MAX,
                       name.implementation, values, key_of(name), i);
  }
  std::sort(order.begin(), order.end());
  std::vector<std::size_t> places;
  for (const auto& one : order) places.push_back(std::get<4>(one));
  return places;
}

Bindings least_values(const Results& results) {
  Bindings least = results.shapes.empty() ? Bindings() : results.shapes[0].shape;
  for (const ShapeResult& shape : results.shapes) {
    for (std::size_t axis = 0; axis < least.size(); ++axis)
      least[axis].value = std::min(least[axis].value, shape.shape[axis].value);
  }
  return least;
}

// Evaluates a requirement once for each combination of the axes that it reads.
class RequirementCache {
 public:
  explicit RequirementCache(const std::vector<const ShapeResult*>& shapes) : shapes_(&shapes) {
    for (const ShapeResult* shape : shapes) scopes_.push_back(scope_of(shape->shape));
  }

  const std::vector<bool>& where_it_holds(const Expr& condition, const std::string& text) {
    const auto [place, is_new] = by_text_.try_emplace(text);
    if (!is_new) return place->second;
    std::vector<bool>& holds = place->second;
    for (const std::size_t twin : first_alike(names_in(condition)))
      holds.push_back(twin < holds.size() ? bool(holds[twin])
                                          : holds_safely(condition, scopes_[twin]));
    return holds;
  }

 private:
  // For each shape, the first that has the same values of these axes.
  const std::vector<std::size_t>& first_alike(const Strings& axes) {
    const auto [place, is_new] = by_axes_.try_emplace(axes);
    std::map<std::vector<Value>, std::size_t> firsts;
    for (std::size_t at = 0; is_new && at < scopes_.size(); ++at) {
      std::vector<Value> values;
      for (const Binding& axis : (*shapes_)[at]->shape) {
        if (contains(axes, axis.name)) values.push_back(axis.value);
      }
      place->second.push_back(firsts.try_emplace(values, at).first->second);
    }
    return place->second;
  }

  const std::vector<const ShapeResult*>* shapes_;
  std::vector<Scope> scopes_;
  std::map<std::string, std::vector<bool>> by_text_;
  std::map<Strings, std::vector<std::size_t>> by_axes_;
};

}  // namespace

TimingMatrix::TimingMatrix(const Results& results,
                           const std::function<bool(const TableVariant&)>& admits)
    : results_(&results), is_dense_(ksweep::is_dense(results)) {
  std::map<const ImplementationSummary*, std::vector<Expr>> requirements;
  for (const ImplementationSummary& one : results.implementations) {
    for (const std::string& text : one.require)
      requirements[&one].push_back(parse_stored(text, results));
  }
  const Listing listing = listing_of(results);
  const Bindings least = least_values(results);
  std::vector<std::optional<std::size_t>> admitted(listing.variants.size());
  for (const std::size_t place : in_config_order(listing, results)) {
    const ListedVariant& listed = listing.variants[place];
    TableVariant variant{*listed.name};
    const ImplementationSummary* implementation = implementation_of(variant.name, results);
    if (implementation != nullptr) variant.own_tolerance = implementation->own_tolerance;
    const Bindings known = known_values(variant.name, results);
    for (const Expr& condition : requirements[implementation]) {
      const Expr rest = specialise(condition, known);
      if (rest->op != Op::literal || !holds_safely(rest, {})) variant.require.push_back(rest);
    }
    if (!admits(variant)) continue;
    describe_launches(variant, listed.builds, results);
    add_launch_limits(variant, listed.builds, results, least);
    admitted[place] = positions_[key_of(variant.name)] = variants_.size();
    variants_.push_back(std::move(variant));
    builds_.push_back(listed.builds);
  }
  for (const ShapeResult& shape : results.shapes) shapes_.push_back(&shape);
  sort_into_families();

  for (std::size_t shape = 0; shape < results.shapes.size(); ++shape) {
    std::vector<std::optional<std::size_t>> found;
    for (const std::size_t place : listing.by_shape[shape]) found.push_back(admitted[place]);
    add_row(results.shapes[shape], found);
  }
}

TimingMatrix TimingMatrix::part(const std::vector<std::size_t>& shapes) const {
  TimingMatrix part = *this;
  const auto narrow = [&](auto& by_shape) {
    std::remove_reference_t<decltype(by_shape)> kept;
    for (const std::size_t shape : shapes) kept.push_back(by_shape[shape]);
    by_shape = std::move(kept);
  };
  std::for_each(part.allowed_.begin(), part.allowed_.end(), narrow);
  narrow(part.shapes_);
  narrow(part.rows_);
  narrow(part.failures_);
  narrow(part.best_);
  narrow(part.baselines_);
  return part;
}

void TimingMatrix::add_twins(const std::vector<std::size_t>& sources,
                             std::vector<Bindings> shapes) {
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const ShapeResult& own = *shapes_[sources[i]];
    ShapeResult twin{.shape = std::move(shapes[i]), .weight = own.weight, .ideal = own.ideal};
    shapes_.push_back(
        estimates_.emplace_back(std::make_shared<ShapeResult>(std::move(twin))).get());
    rows_.push_back(rows_[sources[i]]);
    failures_.push_back(failures_[sources[i]]);
    best_.push_back(best_[sources[i]]);
    baselines_.push_back(baselines_[sources[i]]);
  }
  if (!sources.empty()) sort_into_families();
}

void TimingMatrix::add_estimate(ShapeResult estimate) {
  const Scope scope = scope_of(estimate.shape);
  for (std::size_t i = 0; i < variants_.size(); ++i) {
    std::vector<bool>& allowed = allowed_[family_[i]];
    if (allowed.size() == rows_.size()) allowed.push_back(variants_[i].is_valid(scope));
  }
  shapes_.push_back(
      estimates_.emplace_back(std::make_shared<ShapeResult>(std::move(estimate))).get());
  std::vector<std::optional<std::size_t>> found;
  for (const VariantResult& result : shapes_.back()->variants) found.push_back(find(result.name));
  add_row(*shapes_.back(), found);
}

void TimingMatrix::add_row(const ShapeResult& shape,
                           const std::vector<std::optional<std::size_t>>& found) {
  const std::size_t at = rows_.size();
  baselines_.push_back(shape.baseline ? find(shape.baseline->name) : std::nullopt);
  std::vector<Cell>& row = rows_.emplace_back();
  std::vector<std::size_t>& failures = failures_.emplace_back();
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto variant = found[i];
    if (!variant || !allows(at, *variant)) continue;
    const VariantResult& result = shape.variants[i];
    if (is_dense_ ? result.time.has_value() : may_be_picked(result))
      row.push_back({*variant, &result});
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
  family_.clear();
  allowed_.clear();
  RequirementCache cache(shapes_);
  std::map<Strings, std::size_t> families;
  for (const TableVariant& variant : variants_) {
    Strings texts;
    for (const Expr& condition : variant.require) texts.push_back(to_text(condition));
    const auto [family, is_new] = families.try_emplace(texts, families.size());
    family_.push_back(family->second);
    if (!is_new) continue;
    std::vector<bool>& allowed = allowed_.emplace_back(shapes_.size(), true);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const std::vector<bool>& holds = cache.where_it_holds(variant.require[i], texts[i]);
      for (std::size_t at = 0; at < holds.size(); ++at) allowed[at] = allowed[at] && holds[at];
    }
  }
}

// Sizes differ by their ratio, which counts up to 1 on each axis, as another string does.
double TimingMatrix::distance(std::size_t a, std::size_t b) const {
  double sum = 0;
  for (std::size_t axis = 0; axis < shape(a).size(); ++axis) {
    if (std::holds_alternative<std::string>(shape(a)[axis].value)) {
      sum += shape(a)[axis].value == shape(b)[axis].value ? 0 : 1;
      continue;
    }
    const auto x = static_cast<double>(value_at(a, axis));
    const auto y = static_cast<double>(value_at(b, axis));
    if (x != y) sum += std::abs(x - y) / (std::abs(x) + std::abs(y));
  }
  return sum;
}

std::vector<std::size_t> TimingMatrix::nearest_first(std::size_t shape,
                                                     std::vector<std::size_t> others) const {
  std::vector<std::pair<double, std::size_t>> ranked;
  for (const std::size_t other : others) ranked.emplace_back(distance(shape, other), other);
  std::sort(ranked.begin(), ranked.end());
  for (std::size_t i = 0; i < others.size(); ++i) others[i] = ranked[i].second;
  return others;
}

bool TimingMatrix::has_failed(std::size_t shape, std::size_t variant) const {
  return std::count(failures_[shape].begin(), failures_[shape].end(), variant) > 0;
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
