#pragma once

#include <optional>

#include "expr/value.hpp"
#include "report/svg.hpp"

// Maps of shapes over two of their axes.
namespace ksweep {

/// An entry of a map's key.
struct MapClass {
  std::string label;
  std::string colour;  ///< A class of plot.css.
  std::size_t marker = 0;
  std::string sign{};  ///< Written in its cells, so that colour is not all that tells them apart.
};

struct MapPoint {
  Bindings shape;
  std::size_t kind = 0;  ///< A position among the classes.
  std::string hover{};
};

/// The two axes of a map, and the shapes that it shows.
struct MapView {
  std::size_t across = 0;
  std::optional<std::size_t> up{};  ///< Nothing where only one axis varies.
  Bindings setting{};               ///< Of the other axes that it holds still.

  bool shows(const Bindings& shape) const;
};

/// A few views of the shapes: over pairs of the axes with the most values, at the commonest
/// settings of those with few. None has fewer than three shapes.
std::vector<MapView> views_of(const std::vector<Bindings>& shapes);

/// Cells where the shapes in view form a grid, and otherwise dots. Of points that would cover each
/// other, the last is shown. Nothing for fewer than three.
std::optional<Figure> shape_map(std::string name, const std::string& title, const MapView& view,
                                const std::vector<MapClass>& classes,
                                const std::vector<MapPoint>& points);

}  // namespace ksweep
