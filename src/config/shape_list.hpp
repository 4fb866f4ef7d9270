#pragma once

#include <unordered_map>

#include "config/field.hpp"
#include "config/sweep.hpp"

namespace ksweep {

/// Shapes in the order first met, each once. The weights of repeats add up.
class ShapeList {
 public:
  /// Throws InputError past the limit of shapes, or for a negative weight.
  void add(Shape shape, double weight, const Location& where);

  const std::vector<Shape>& shapes() const { return shapes_; }
  double weight(std::size_t position) const { return weights_[position]; }

  /// Whether the weights are the user's, and so go into the results.
  bool is_weighted = false;

 private:
  std::vector<Shape> shapes_;
  std::vector<double> weights_;
  std::unordered_map<std::string, std::size_t> positions_;
};

/// Equal for equal shapes of one kernel.
std::string shape_key(const Shape& shape);

std::size_t axis_position(const Shape& defaults, const std::string& name, const Location& where);

/// Refuses a value of another kind than the axis's default.
Value read_axis_value(const Field& field, const Value& like);

}  // namespace ksweep
