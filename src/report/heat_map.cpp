#include <algorithm>

#include "report/chart.hpp"
#include "report/plots.hpp"
#include "support/printable.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

constexpr std::size_t most_named_rows = 30;
constexpr std::size_t most_bands = 10;
constexpr std::size_t most_columns = 48;
constexpr std::size_t longest_label = 80;
constexpr std::size_t longest_heading = 30;
constexpr double row_height = 16;
constexpr std::array regret_steps = {0.01, 0.02, 0.05, 0.1, 0.25, 1.0};

struct Row {
  std::string label;
  std::vector<const VariantRecord*> variants;
};

// The winners and the next best get a row each. All others go in bands, by rank.
std::vector<Row> heat_rows(const Standings& standings) {
  const auto& all = standings.variants;
  const bool all_fit = all.size() <= most_named_rows + most_bands;
  const auto winners =
      std::count_if(all.begin(), all.end(), [](const VariantRecord& one) { return one.wins > 0; });
  std::ptrdiff_t spare = std::ptrdiff_t{most_named_rows} - winners;
  std::vector<Row> rows;
  std::vector<const VariantRecord*> rest;
  for (const VariantRecord& one : all) {
    const bool is_named =
        all_fit || (rows.size() < most_named_rows && (one.wins > 0 || spare-- > 0));
    is_named ? rows.push_back({one.name->text(), {&one}}) : rest.push_back(&one);
  }
  for (std::size_t band = 0; band < most_bands && !rest.empty(); ++band) {
    const std::vector members(rest.data() + band * rest.size() / most_bands,
                              rest.data() + (band + 1) * rest.size() / most_bands);
    rows.push_back(
        {fmt::format("the next {} (median)", count_of(members.size(), "variant")), members});
  }
  return rows;
}

// By ranges, only some shapes have tried most variants, and those say the most here.
std::vector<std::size_t> heat_columns(const Standings& standings) {
  const auto& shapes = standings.results->shapes;
  std::vector<std::size_t> fullest = standings.order;
  if (!standings.results->ranges.empty()) {
    std::vector<std::size_t> counts;
    for (const ShapeResult& shape : shapes) counts.push_back(shape.variants.size());
    std::sort(counts.rbegin(), counts.rend());
    const std::size_t least = counts[std::min(counts.size(), most_columns) - 1];
    std::erase_if(fullest, [&](std::size_t i) { return shapes[i].variants.size() < least; });
  }
  std::vector<std::size_t> columns;
  for (const std::size_t i : spread_over(fullest.size(), most_columns))
    columns.push_back(fullest[i]);
  return columns;
}

// Where names are too long to tell apart, rows keep only the values that vary. Returns their key.
std::string abbreviate(std::vector<Row>& rows) {
  const auto is_long = [](const Row& row) { return row.label.size() > longest_label; };
  if (std::none_of(rows.begin(), rows.end(), is_long)) return "";
  const VariantName& first = *rows[0].variants[0]->name;
  Strings varying;
  bool is_one_implementation = true;
  for (const Row& row : rows) {
    const VariantName& name = *row.variants[0]->name;
    is_one_implementation &= name.implementation == first.implementation;
    for (const auto& [parameter, value] : name.parameters) {
      const Value* usual = find_value(first.parameters, parameter);
      if ((usual == nullptr || *usual != value) &&
          std::count(varying.begin(), varying.end(), parameter) == 0)
        varying.push_back(parameter);
    }
  }
  for (Row& row : rows) {
    if (row.variants.size() > 1 || varying.empty()) continue;
    const VariantName& name = *row.variants[0]->name;
    Strings values;
    for (const std::string& parameter : varying) {
      const Value* value = find_value(name.parameters, parameter);
      values.push_back(value != nullptr ? to_token(*value) : "-");
    }
    row.label =
        (is_one_implementation ? "" : shorten(name.implementation, 24) + ": ") + join(values);
  }
  return varying.empty() ? "" : "Rows give " + shorten(join(varying), 150);
}

void draw_cell(Canvas& canvas, const Standings& standings, const Row& row, std::size_t shape,
               double x, double y, double width) {
  std::vector<double> regrets;
  const VariantResult* only = nullptr;
  for (const VariantRecord* record : row.variants) {
    const auto found = record->by_shape.find(shape);
    if (found == record->by_shape.end()) continue;
    if (row.variants.size() == 1) only = found->second;
    if (found->second->time) regrets.push_back(standings.regret(shape, *found->second));
  }
  std::string shade = "none";
  std::string finding = only != nullptr ? fmt::format("{}: {}", name_of(only->outcome.status),
                                                      shorten(only->outcome.detail, 200))
                                        : "no time";
  if (!regrets.empty()) {
    const double regret = median(regrets);
    shade = fmt::format("h{}", std::lower_bound(regret_steps.begin(), regret_steps.end(), regret) -
                                   regret_steps.begin());
    finding = fmt::format("{}, {:.1f}% over the best",
                          format_time(standings.best_us[shape] * (1 + regret)), 100 * regret);
  }
  canvas.add(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" class="cell {}">{}</rect>)", x,
             y, width, row_height, shade,
             hover_text(fmt::format(
                 "{}: {}\n{}", standings.labels[shape], finding,
                 row.variants.size() == 1 ? row.variants[0]->name->text() : row.label)));
  const auto& winner = standings.results->shapes[shape].winner;
  if (only != nullptr && winner && winner->name == only->name) {
    canvas.add(R"(<circle cx="{:.1f}" cy="{}" r="3" class="mark blank over"/>)", x + width / 2,
               y + row_height / 2);
  } else if (regrets.empty()) {
    const bool has_failed = only != nullptr && only->outcome.status != Status::excluded;
    canvas.text(x + width / 2, y + 12, has_failed ? "×" : "·", "middle over");
  }
}

// Returns where it ends.
double draw_key(Canvas& canvas, double y) {
  double x = 12;
  for (std::size_t step = 0; step <= regret_steps.size(); ++step) {
    const std::string label =
        step < regret_steps.size() ? fmt::format("{:g}%", 100 * regret_steps[step]) : "more";
    canvas.add(R"(<rect x="{}" y="{}" width="16" height="14" class="cell h{}"/>)", x, y - 11, step);
    canvas.text(x + 20, y, (step < regret_steps.size() ? "≤" : "") + label);
    x += 46 + text_width(label);
  }
  canvas.text(12, y + 20, "A spot marks the winner;  × failed;  · excluded or untried", "tick");
  return y + 32;
}

}  // namespace

Figures heat_map(const Standings& standings) {
  if (standings.variants.size() * standings.labels.size() < least_points_to_plot) return {};
  std::vector<Row> rows = heat_rows(standings);
  const std::string row_key = abbreviate(rows);
  const std::vector<std::size_t> columns = heat_columns(standings);
  double left = 0;
  double slant = 0;
  for (const Row& row : rows)
    left = std::max(left, 20 + 1.22 * text_width(shorten(row.label, longest_label)));
  for (const std::size_t shape : columns)
    slant = std::max(slant, text_width(shorten(standings.labels[shape], longest_heading)));
  const double top = 48 + 0.87 * slant;
  const double cell_width = std::clamp(520.0 / static_cast<double>(columns.size()), 15.0, 44.0);

  Canvas canvas;
  double x = left;
  for (const std::size_t shape : columns) {
    canvas.add(
        R"svg(<text transform="translate({:.1f} {:.1f}) rotate(-60)" class="tick">{}</text>)svg",
        x + cell_width / 2 + 3, top - 5,
        xml_text(shorten(standings.labels[shape], longest_heading)));
    x += cell_width;
  }
  double y = std::round(top);
  for (const Row& row : rows) {
    canvas.text(left - 6, y + 12, shorten(single_line(row.label), longest_label),
                row.variants.size() == 1 ? "end" : "end tick");
    for (std::size_t i = 0; i < columns.size(); ++i) {
      draw_cell(canvas, standings, row, columns[i], left + cell_width * static_cast<double>(i), y,
                cell_width);
    }
    y += row_height;
  }
  if (!row_key.empty()) canvas.text(12, y += 22, row_key);
  const double height = draw_key(canvas, y + 26);
  const std::string part =
      columns.size() < standings.labels.size()
          ? fmt::format(", at {} of {} shapes", columns.size(), standings.labels.size())
          : "";
  return {canvas.finish("heat_map", "Time over the best, by variant and shape" + part,
                        std::max({x + slant / 2 + 12, 560.0, 24 + 1.15 * text_width(row_key)}),
                        height)};
}

}  // namespace ksweep
