#include "report/shape_map.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "report/chart.hpp"
#include "support/printable.hpp"

namespace ksweep {
namespace {

constexpr std::size_t most_cells_along = 64;
constexpr std::size_t most_values_to_hold_still = 12;
constexpr std::size_t most_views = 3;
constexpr std::size_t longest_row_label = 18;
constexpr double map_width = 580;
constexpr double tallest_map = 320;

using Points = std::vector<const MapPoint*>;

// One axis of a map. Without a position it has a single row.
class MapAxis {
 public:
  MapAxis(const Points& points, std::optional<std::size_t> position) : position_(position) {
    for (const MapPoint* point : points) ranks_[value_of(*point)] = 0;
    double rank = 0;
    for (auto& entry : ranks_) entry.second = rank++;
    if (position) axis_.title = points[0]->shape[*position].name;
  }

  std::size_t count() const { return ranks_.size(); }
  const std::string& title() const { return axis_.title; }

  // As cells, or else by size. Strings are always cells.
  Scale scale(bool has_cells, std::size_t longest_label, double start, double end) {
    const auto* least = std::get_if<std::int64_t>(&ranks_.begin()->first);
    std::set<double> values;
    axis_.categories.clear();
    axis_.is_log = least != nullptr && *least > 0;
    for (const auto& entry : ranks_) {
      if (has_cells || least == nullptr) {
        axis_.categories.push_back(shorten(to_token(entry.first), longest_label));
      } else {
        values.insert(static_cast<double>(std::get<std::int64_t>(entry.first)));
      }
    }
    return {axis_, values, start, end};
  }

  double coordinate(const MapPoint& point) const {
    return axis_.categories.empty() ? static_cast<double>(std::get<std::int64_t>(value_of(point)))
                                    : ranks_.at(value_of(point));
  }

 private:
  Value value_of(const MapPoint& point) const {
    return position_ ? point.shape[*position_].value : Value(std::string());
  }

  std::optional<std::size_t> position_;
  std::map<Value, double> ranks_;
  ChartAxis axis_;
};

// By row, then column.
using Placed = std::map<std::pair<double, double>, const MapPoint*>;

void draw_cells(Canvas& canvas, const Placed& cells, const std::vector<MapClass>& classes,
                const Scale& across, const Scale& up) {
  const double width = across.place(1) - across.place(0);
  const double height = up.place(0) - up.place(1);
  for (auto cell = cells.begin(); cell != cells.end();) {
    const auto [row, column] = cell->first;
    const MapPoint& point = *cell->second;
    // Neighbours that say the same become one rectangle.
    double run = 0;
    for (; cell != cells.end() && cell->first == std::pair(row, column + run) &&
           cell->second->hover == point.hover;
         ++cell)
      ++run;
    const MapClass& kind = classes[point.kind];
    const double x = across.place(column - 0.5);
    const bool has_room = height >= 12 && run * width >= text_width(kind.sign) + 2;
    canvas.add(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" class="{} {}">{}</rect>)", x,
        up.place(row + 0.5), run * width, height, height >= 12 ? "cell" : "patch", kind.colour,
        hover_text(point.hover));
    if (has_room && !kind.sign.empty())
      canvas.text(x + run * width / 2, up.place(row) + 4, kind.sign, "sign middle over");
  }
}

// Returns where it ends.
double draw_map_key(Canvas& canvas, const std::vector<MapClass>& classes, const Points& points,
                    bool has_cells, double y) {
  std::vector<std::size_t> counts(classes.size());
  for (const MapPoint* point : points) ++counts[point->kind];
  double x = 14;
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (counts[i] == 0) continue;
    const MapClass& kind = classes[i];
    const std::string label = shorten(single_line(kind.label), 84);
    const bool is_long = label.size() > 64;
    const double width = 26 + text_width(label) * (is_long ? 0.9 : 1.2);
    if (x > 14 && x + width + 14 > map_width) std::tie(x, y) = std::pair(14, y + 18);
    if (has_cells) {
      canvas.add(R"(<rect x="{:.1f}" y="{}" width="20" height="16" class="cell {}"/>)", x, y - 12,
                 kind.colour);
      canvas.text(x + 10, y, kind.sign, "sign middle");
    } else {
      canvas.marker(kind.marker, x + 10, y - 4, 1, kind.colour + " mark", "");
    }
    canvas.text(x + 24, y, label, is_long ? "long" : "");
    x += width + 14;
  }
  return y + 14;
}

// ", at heads=4, any K"
std::string other_axes_text(const MapView& view, const Points& points) {
  Strings parts;
  if (!view.setting.empty()) parts.push_back(describe(view.setting));
  Strings free_axes;
  const Bindings& first = points[0]->shape;
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    const auto differs = [&](const MapPoint* point) { return point->shape[axis] != first[axis]; };
    if (axis != view.across && axis != view.up &&
        std::any_of(points.begin(), points.end(), differs))
      free_axes.push_back(first[axis].name);
  }
  if (!free_axes.empty()) parts.push_back("any " + join(free_axes));
  return parts.empty() ? "" : ", at " + join(parts);
}

std::size_t count_values(const std::vector<Bindings>& shapes, std::size_t axis) {
  std::set<Value> values;
  for (const Bindings& shape : shapes) values.insert(shape[axis].value);
  return values.size();
}

// The settings of the `held` axes with the most shapes, among those where both others vary.
std::vector<Bindings> commonest_settings(const std::vector<Bindings>& shapes, std::size_t across,
                                         std::size_t up, const std::vector<std::size_t>& held) {
  std::map<std::vector<Value>, std::vector<Bindings>> groups;
  for (const Bindings& shape : shapes) {
    std::vector<Value> key;
    for (const std::size_t axis : held) key.push_back(shape[axis].value);
    groups[key].push_back(shape);
  }
  std::vector<const std::vector<Bindings>*> useful;
  for (const auto& [key, group] : groups) {
    if (group.size() >= least_points_to_plot && count_values(group, across) > 1 &&
        count_values(group, up) > 1)
      useful.push_back(&group);
  }
  std::stable_sort(useful.begin(), useful.end(),
                   [](auto* a, auto* b) { return a->size() > b->size(); });
  std::vector<Bindings> settings;
  for (const auto* group : useful) {
    Bindings& setting = settings.emplace_back();
    for (const std::size_t axis : held) setting.push_back(group->front()[axis]);
  }
  return settings;
}

}  // namespace

bool MapView::shows(const Bindings& shape) const {
  return std::all_of(setting.begin(), setting.end(), [&](const Binding& axis) {
    return std::find(shape.begin(), shape.end(), axis) != shape.end();
  });
}

std::vector<MapView> views_of(const std::vector<Bindings>& shapes) {
  if (shapes.size() < least_points_to_plot) return {};
  std::vector<std::size_t> counts;
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < shapes[0].size(); ++axis) {
    if (counts.emplace_back(count_values(shapes, axis)) > 1) axes.push_back(axis);
  }
  if (axes.size() < 2) return axes.empty() ? std::vector<MapView>() : std::vector{MapView{axes[0]}};
  std::stable_sort(axes.begin(), axes.end(), [&](auto a, auto b) { return counts[a] > counts[b]; });
  std::vector<std::size_t> held(axes.begin() + 2, axes.end());
  std::erase_if(held, [&](std::size_t axis) { return counts[axis] > most_values_to_hold_still; });
  axes.resize(axes.size() - held.size());
  std::sort(held.begin(), held.end());

  // Each pair gets a view before any gets a second.
  std::vector<std::pair<std::size_t, MapView>> ranked;
  for (std::size_t second = 1; second < std::min(axes.size(), most_views); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      std::vector<Bindings> settings = commonest_settings(shapes, axes[first], axes[second], held);
      if (settings.empty()) settings.emplace_back();
      for (std::size_t i = 0; i < settings.size(); ++i)
        ranked.emplace_back(i, MapView{axes[first], axes[second], settings[i]});
    }
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](auto& a, auto& b) { return a.first < b.first; });
  std::vector<MapView> views;
  for (std::size_t i = 0; i < std::min(ranked.size(), most_views); ++i)
    views.push_back(ranked[i].second);
  return views;
}

std::optional<Figure> shape_map(std::string name, const std::string& title, const MapView& view,
                                const std::vector<MapClass>& classes,
                                const std::vector<MapPoint>& points) {
  Points shown;
  for (const MapPoint& point : points) {
    if (view.shows(point.shape)) shown.push_back(&point);
  }
  if (shown.size() < least_points_to_plot) return std::nullopt;
  MapAxis x(shown, view.across);
  MapAxis y(shown, view.up);
  const bool has_cells = std::max(x.count(), y.count()) <= most_cells_along &&
                         x.count() * y.count() <= 4 * shown.size();
  const double height =
      std::min(tallest_map, (view.up && !has_cells ? 80 : 36) * static_cast<double>(y.count()));
  Frame frame{.top = 38, .right = map_width - Frame::right_margin, .bottom = 38 + height};
  const Scale up = y.scale(has_cells, longest_row_label, frame.bottom, frame.top);
  const Ticks rows = up.ticks({}, false);
  for (const auto& tick : rows)
    frame.left = std::max(frame.left, 36 + 1.1 * text_width(tick.second));
  const Scale across = x.scale(has_cells, SIZE_MAX, frame.left, frame.right);
  const Ticks columns = across.ticks({}, true);

  Canvas canvas;
  Placed placed;
  const double dot_pixels = shown.size() > 1500 ? 5 : shown.size() > 200 ? 6.5 : 9;
  for (const MapPoint* point : shown) {
    const std::pair at(y.coordinate(*point), x.coordinate(*point));
    placed[has_cells ? at
                     : std::pair(std::floor(up.place(at.first) / dot_pixels * 1.2),
                                 std::floor(across.place(at.second) / dot_pixels * 1.2))] = point;
  }
  if (has_cells) {
    draw_cells(canvas, placed, classes, across, up);
  } else {
    frame.draw_grid(canvas, columns, rows);
    Points dots;
    for (const auto& entry : placed) dots.push_back(entry.second);
    std::sort(dots.begin(), dots.end());  // Back into the order of `points`.
    for (const MapPoint* dot : dots) {
      const MapClass& kind = classes[dot->kind];
      canvas.marker(kind.marker, across.place(x.coordinate(*dot)), up.place(y.coordinate(*dot)),
                    dot_pixels / 8, kind.colour + " mark", dot->hover);
    }
  }
  frame.label(canvas, x.title(), columns, y.title(), rows);
  const double end = draw_map_key(canvas, classes, shown, has_cells, frame.bottom + 58);
  return canvas.finish(std::move(name), title + other_axes_text(view, shown), map_width, end);
}

}  // namespace ksweep
