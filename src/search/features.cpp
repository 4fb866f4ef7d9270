#include "search/features.hpp"

#include <bit>
#include <numeric>

namespace ksweep {
namespace {

using Column = std::vector<float>;

// Empty where all are equal.
Column scaled_to_unit(Column values) {
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  const float low = *least;
  const float span = *most - low;
  if (!(span > 0)) return {};
  for (float& value : values) value = (value - low) / span;
  return values;
}

std::vector<Column> columns_for(const std::vector<Value>& values) {
  if (values.size() < 2) return {};
  Column labels(values.size());
  std::iota(labels.begin(), labels.end(), 0.0F);
  std::vector<Column> columns = {labels};
  Column sizes;
  Column alignments;
  for (const Value& value : values) {
    if (std::holds_alternative<std::string>(value)) return columns;
    sizes.push_back(static_cast<float>(std::asinh(as_number(value))));
    const auto* whole = std::get_if<std::int64_t>(&value);
    const bool is_positive = whole != nullptr && *whole > 0;
    alignments.push_back(is_positive ? std::countr_zero(static_cast<std::uint64_t>(*whole)) : 0);
  }
  if (values.size() == 2) return columns;
  const bool all_powers_of_two = std::all_of(values.begin(), values.end(), [](const Value& value) {
    return std::holds_alternative<std::int64_t>(value) &&
           std::popcount(static_cast<std::uint64_t>(std::get<std::int64_t>(value))) <= 1;
  });
  columns.push_back(scaled_to_unit(sizes));
  if (!all_powers_of_two) columns.push_back(scaled_to_unit(alignments));
  std::erase(columns, Column());
  return columns;
}

}  // namespace

Features::Features(const Space& space) : space_(&space) {
  for (const Implementation& implementation : space.kernel().implementations) {
    auto& columns = columns_.emplace_back();
    for (std::size_t i = 0; i < implementation.parameters.size(); ++i) {
      for (auto& values : columns_for(implementation.parameters[i].values)) {
        columns.push_back({i, std::move(values)});
      }
    }
  }
}

Point Features::point(VariantId id) const {
  Point point{space_->implementation_of(id), {}};
  const Coordinates coordinates = space_->coordinates(id);
  for (const Column& column : columns_[point.implementation]) {
    point.features.push_back(column.by_position[coordinates[column.parameter]]);
  }
  return point;
}

}  // namespace ksweep
