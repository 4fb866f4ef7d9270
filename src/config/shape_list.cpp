#include "config/shape_list.hpp"

#include "support/suggest.hpp"

namespace ksweep {

void ShapeList::add(Shape shape, double weight, const Location& where) {
  constexpr double most_weight = 1e18;
  if (!(weight >= 0 && weight <= most_weight)) {
    where.fail("the weight is {}; give one from 0 to {:g}", weight, most_weight);
  }
  const auto [place, is_new] = positions_.try_emplace(shape_key(shape), shapes_.size());
  if (is_new) {
    if (shapes_.size() == most_shapes) {
      where.fail("past the limit of {} shapes; use fewer, or split the sweep", most_shapes);
    }
    shapes_.push_back(std::move(shape));
    weights_.push_back(0);
  }
  weights_[place->second] += weight;
}

std::string shape_key(const Shape& shape) {
  std::string key;
  for (const Binding& axis : shape) key += to_literal(axis.value) + ",";
  return key;
}

std::size_t axis_position(const Shape& defaults, const std::string& name, const Location& where) {
  Strings axes;
  for (const Binding& axis : defaults) {
    if (axis.name == name) return axes.size();
    axes.push_back(axis.name);
  }
  where.fail("the kernel's \"shape\" has no axis \"{}\"; {}", shorten(name, 80),
             suggest(name, axes));
}

Value read_axis_value(const Field& field, const Value& like) {
  if (field.is_list() || field.is_object() || field.scalar().index() != like.index()) {
    field.fail_kind(fmt::format("{}, like the default {}", kind_of(like), to_literal(like)));
  }
  return field.scalar();
}

}  // namespace ksweep
