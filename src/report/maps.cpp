#include "report/maps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "report/chart.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

constexpr std::size_t variant_colours = 24;
constexpr std::size_t most_variants_in_a_key = 12;
constexpr std::array map_regret_steps = {0.0, 0.01, 0.02, 0.05, 0.1, 0.25};

// The commonest first, as many as a key lists.
Strings commonest_keys(const std::map<std::string, std::size_t>& counts) {
  Strings keys;
  for (const auto& entry : counts) keys.push_back(entry.first);
  std::stable_sort(keys.begin(), keys.end(),
                   [&](const auto& a, const auto& b) { return counts.at(a) > counts.at(b); });
  keys.resize(std::min(keys.size(), most_variants_in_a_key));
  return keys;
}

// Leaves out the parameters that all of an implementation's variants here agree on.
std::string short_name(const VariantName& name, const std::map<std::string, VariantName>& all) {
  VariantName brief = name;
  bool has_sibling = false;
  std::erase_if(brief.parameters, [&](const Binding& parameter) {
    return std::all_of(all.begin(), all.end(), [&](const auto& other) {
      if (other.second.implementation != name.implementation || other.second == name) return true;
      has_sibling = true;
      return std::count(other.second.parameters.begin(), other.second.parameters.end(), parameter) >
             0;
    });
  });
  return has_sibling && name.text().size() > 60 ? brief.text() : name.text();
}

}  // namespace

Maps::Maps(const Standings& standings) : standings_(&standings) {
  std::vector<Bindings> shapes;
  for (const ShapeResult& shape : standings.results->shapes) {
    if (!shape.skipped) shapes.push_back(shape.shape);
  }
  views_ = views_of(shapes);
}

// Nothing once the colours have run out.
std::optional<std::size_t> Maps::colour_of(const std::string& key) {
  const std::size_t colour = std::find(coloured_.begin(), coloured_.end(), key) - coloured_.begin();
  if (colour == variant_colours) return std::nullopt;
  if (colour == coloured_.size()) coloured_.push_back(key);
  return colour;
}

void Maps::add_by_variant(Figures& figures, const std::string& name, const std::string& title,
                          const MapView& view, const Picked& picked) {
  std::map<std::string, std::size_t> counts;
  std::map<std::string, VariantName> names;
  for (const auto& [point, variant] : picked) {
    if (variant && view.shows(point.shape) && counts[key_of(*variant)]++ == 0)
      names[key_of(*variant)] = *variant;
  }
  std::vector<MapClass> classes;
  std::map<std::string, std::size_t> kinds;
  for (const std::string& key : commonest_keys(counts)) {
    const auto colour = colour_of(key);
    if (!colour) continue;
    kinds[key] = classes.size();
    classes.push_back({short_name(names.at(key), names), fmt::format("v{}", *colour),
                       (*colour + *colour / most_variants_in_a_key) % Canvas::markers,
                       std::string(1, static_cast<char>('A' + *colour))});
  }
  const std::size_t others = classes.size();
  classes.push_back({count_of(counts.size() - others, "other variant"), "others"});
  classes.push_back({"no valid variant", "failed", Canvas::cross, "×"});
  std::vector<MapPoint> points;
  for (const auto& [point, variant] : picked) {
    points.push_back(point);
    points.back().kind =
        variant ? kinds.try_emplace(key_of(*variant), others).first->second : others + 1;
  }
  // So that no winner covers a shape that has none.
  std::stable_partition(points.begin(), points.end(),
                        [&](const MapPoint& point) { return point.kind <= others; });
  if (auto figure = shape_map(name, title, view, classes, points))
    figures.push_back(std::move(*figure));
}

Figures Maps::winners() {
  Picked picked;
  const auto& shapes = standings_->results->shapes;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (shapes[i].skipped) continue;
    const auto& winner = shapes[i].winner;
    const std::string finding =
        winner ? format_time(winner->time.median) + "\n" + winner->name.text() : "no valid variant";
    picked.emplace_back(MapPoint{shapes[i].shape, 0, standings_->labels[i] + ": " + finding},
                        winner ? std::optional(winner->name) : std::nullopt);
  }
  Figures figures;
  for (const MapView& view : views_)
    add_by_variant(figures, "winner_map", "The winner", view, picked);
  return figures;
}

Figures Maps::regrets(const Validation& validation, const std::string& title) const {
  std::vector<MapClass> classes;
  for (const double step : map_regret_steps) {
    classes.push_back({step == 0 ? "none" : fmt::format("≤{:g}%", 100 * step),
                       fmt::format("r{}", classes.size())});
  }
  classes.push_back({"more", fmt::format("r{}", classes.size())});
  classes.push_back({"the pick fails", "failed", Canvas::cross, "×"});
  std::vector<MapPoint> points;
  for (const auto& [given, pick, regret] : validation.shapes) {
    const auto shape = in_order_of(standings_->results->shapes[0].shape, given);
    if (!shape) continue;
    const std::size_t kind =
        regret ? std::lower_bound(map_regret_steps.begin(), map_regret_steps.end(), *regret) -
                     map_regret_steps.begin()
               : classes.size() - 1;
    points.push_back({*shape, kind,
                      fmt::format("{}: {}\n{}", standings_->axes.label(*shape),
                                  regret ? fmt::format("regret {:.1f}%", 100 * *regret) : "fails",
                                  pick ? pick->text() : "no pick")});
  }
  // The worst are drawn last, so that nothing hides them.
  std::stable_sort(points.begin(), points.end(), [](auto& a, auto& b) { return a.kind < b.kind; });
  Figures figures;
  for (const MapView& view : views_) {
    if (auto figure = shape_map("regret_map", title, view, classes, points))
      figures.push_back(std::move(*figure));
  }
  return figures;
}

// Values from the least that was measured to the most, even in the logarithm. They are multiples of
// what the measured ones are, since a pick may require that.
std::vector<Value> Maps::lattice_of(const MapView& view, std::size_t axis, std::size_t most) const {
  std::set<Value> measured;
  for (const ShapeResult& shape : standings_->results->shapes) {
    if (view.shows(shape.shape)) measured.insert(shape.shape[axis].value);
  }
  const auto* least = std::get_if<std::int64_t>(&*measured.begin());
  std::vector<Value> values(measured.begin(), measured.end());
  std::set<Value> lattice;
  if (least == nullptr || *least <= 0 || std::get<std::int64_t>(values.back()) > INT32_MAX) {
    for (const std::size_t i : spread_over(values.size(), most)) lattice.insert(values[i]);
    return {lattice.begin(), lattice.end()};
  }
  std::int64_t step = 0;
  for (const Value& value : values) step = std::gcd(step, std::get<std::int64_t>(value));
  const double span = as_number(values.back()) / as_number(values.front());
  for (std::size_t i = 0; i < most; ++i) {
    const double share = static_cast<double>(i) / static_cast<double>(most - 1);
    const double steps =
        as_number(values.front()) * std::pow(span, share) / static_cast<double>(step);
    lattice.insert(step * static_cast<std::int64_t>(std::round(steps)));
  }
  return {lattice.begin(), lattice.end()};
}

Figures Maps::picks(const Table& table, const DeviceTable& device, const std::string& title) {
  Figures figures;
  for (const MapView& view : views_) {
    Picked picked;
    // An axis that the view looks through is held at the middle of its span.
    Bindings shape = standings_->results->shapes[0].shape;
    Bindings setting;
    for (const std::size_t axis : standings_->axes.varying_positions()) {
      if (axis == view.across || axis == view.up) continue;
      const std::vector<Value> values = lattice_of(view, axis, 3);
      shape[axis].value = values[values.size() / 2];
      setting.push_back(shape[axis]);
    }
    const std::vector<Value> columns = lattice_of(view, view.across, 64);
    for (const Value& row : view.up ? lattice_of(view, *view.up, 40) : std::vector<Value>(1)) {
      if (view.up) shape[*view.up].value = row;
      for (const Value& column : columns) {
        shape[view.across].value = column;
        const auto pick = table.pick_at(device, shape);
        picked.emplace_back(MapPoint{shape, 0, pick ? pick->text() : "no valid variant"}, pick);
      }
    }
    add_by_variant(figures, "pick_map", title, {view.across, view.up, setting}, picked);
  }
  return figures;
}

}  // namespace ksweep
