#include "config/shapes_file.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "config/json_file.hpp"
#include "support/delimited.hpp"
#include "support/encoding.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

constexpr std::size_t most_title_rows = 100;

// Headings match whatever their case, and with spaces or hyphens for underscores.
std::string folded_heading(std::string_view heading) {
  std::string text(trim(heading));
  for (char& c : text) c = c == ' ' || c == '-' ? '_' : static_cast<char>(std::tolower(c & 0xFF));
  return text;
}

// What a file's columns or keys can stand for: the axes in order, then the weight.
class Headings {
 public:
  explicit Headings(const Shape& defaults) {
    for (const Binding& axis : defaults) names_.push_back(axis.name);
    names_.emplace_back("weight");
    for (const std::string& name : names_) folded_.push_back(folded_heading(name));
  }

  const Strings& names() const { return names_; }
  bool is_weight(std::size_t position) const { return position + 1 == names_.size(); }

  std::optional<std::size_t> find(const std::string& heading) const {
    auto found = std::find(names_.begin(), names_.end(), heading) - names_.begin();
    if (found == std::ssize(names_))
      found = std::find(folded_.begin(), folded_.end(), folded_heading(heading)) - folded_.begin();
    return found < std::ssize(names_) ? std::optional<std::size_t>(found) : std::nullopt;
  }

  // Logs hold other columns, but a misspelt axis must not quietly take its default.
  std::vector<std::optional<std::size_t>> match(const Strings& headings, const Location& where) {
    std::vector<std::optional<std::size_t>> positions;
    Strings absent = names_;
    for (const std::string& heading : headings) {
      const auto position = positions.emplace_back(find(heading));
      if (position && std::erase(absent, names_[*position]) == 0)
        where.fail("\"{}\" is given twice; keep one", names_[*position]);
    }
    for (std::size_t i = 0; i < headings.size(); ++i) {
      if (positions[i] || headings[i].empty()) continue;
      const std::string* near = nearest_name(folded_heading(headings[i]), absent);
      if (near != nullptr && near->size() > 2) {
        where.fail("the kernel has no axis \"{}\"; did you mean \"{}\"? If not, remove the column",
                   shorten(headings[i], 80), *near);
      }
      unused_.insert(shorten(headings[i], 40));
    }
    return positions;
  }

  Strings unused() const { return {unused_.begin(), unused_.end()}; }

 private:
  Strings names_;
  Strings folded_;
  std::set<std::string> unused_;
};

struct CsvHeader {
  DelimitedReader rest;
  char separator;
  Strings cells;
  std::ptrdiff_t known;
};

// The row, under any separator, that names the most axes. Titles come before it.
CsvHeader find_header(std::string_view text, const Headings& headings, const Location& where) {
  std::optional<CsvHeader> best;
  for (const char separator : {',', ';', '\t', '|'}) {
    DelimitedReader reader(text, separator);
    for (std::size_t row = 0; row < most_title_rows; ++row) {
      const auto cells = reader.next_row();
      if (!cells) break;
      const auto known = std::count_if(cells->begin(), cells->end(),
                                       [&](const std::string& one) { return headings.find(one); });
      if (known > (best ? best->known : 0)) best = {reader, separator, *cells, known};
    }
  }
  if (!best) {
    where.fail("no row names an axis; start the file with a header made of: {}",
               join(headings.names()));
  }
  return *best;
}

Location line_of(const fs::path& file, std::size_t line) {
  return {file.string(), fmt::format("line {}", line)};
}

void read_csv_shapes(std::string_view text, const fs::path& file, const Shape& defaults,
                     Headings& headings, ShapeList& list) {
  auto [reader, separator, header, known] = find_header(text, headings, {file.string(), ""});
  const auto positions = headings.match(header, line_of(file, reader.line()));
  while (auto cells = reader.next_row()) {
    const Location where = line_of(file, reader.line());
    if (reader.is_torn()) where.fail("a quote is never closed; close or remove it");
    while (!cells->empty() && cells->back().empty()) cells->pop_back();
    if (cells->size() > header.size()) {
      where.fail("it has {} cells, but the header has {}; quote values that hold a separator",
                 cells->size(), header.size());
    }
    Shape shape = defaults;
    double weight = 1;
    bool is_empty = true;
    for (std::size_t i = 0; i < cells->size(); ++i) {
      const std::string& cell = (*cells)[i];
      if (!positions[i] || cell.empty()) continue;
      is_empty = false;
      const auto require = [&, &column = header[i]](auto value, std::string_view kind) {
        if (!value) where.fail("{}: \"{}\" is not {}; correct it", column, shorten(cell, 80), kind);
        return *value;
      };
      if (headings.is_weight(*positions[i])) {
        weight = require(spreadsheet_number(cell, separator), "a number");
        list.is_weighted = true;
      } else if (Value& value = shape[*positions[i]].value;
                 std::holds_alternative<std::string>(value)) {
        value = cell;
      } else {
        value = require(spreadsheet_integer(cell, separator), "a 64-bit integer");
      }
    }
    if (!is_empty) list.add(std::move(shape), weight, where);
  }
}

void read_json_shapes(std::string_view text, const fs::path& file, const Shape& defaults,
                      Headings& headings, ShapeList& list) {
  std::size_t number = 0;
  for (const std::string& line : split(text, '\n')) {
    const std::string place = line_of(file, ++number).text();
    if (trim(line).empty()) continue;
    const Json json = parse_json(line, place);
    const Field row(json, place);
    const std::vector<Field> fields = row.members();
    Strings keys;
    for (const Field& field : fields) keys.push_back(field.name());
    const auto positions = headings.match(keys, row);
    if (std::count(positions.begin(), positions.end(), std::nullopt) == std::ssize(positions))
      row.fail("it names no axis; use the keys: {}", join(headings.names()));
    Shape shape = defaults;
    double weight = 1;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!positions[i]) continue;
      if (headings.is_weight(*positions[i])) {
        weight = fields[i].number();
        list.is_weighted = true;
      } else {
        shape[*positions[i]].value = read_axis_value(fields[i], defaults[*positions[i]].value);
      }
    }
    list.add(std::move(shape), weight, row);
  }
}

}  // namespace

ShapeList read_shapes_file(const fs::path& file, const Shape& defaults, Strings& warnings) {
  const std::string text = decode_text(read_input_file(file, most_shapes_file_bytes));
  const Location where{file.string(), ""};
  if (text.find('\0') != std::string::npos)
    where.fail("this is not text; save it as CSV or JSON Lines, in UTF-8 or marked UTF-16");
  Headings headings(defaults);
  ShapeList list;
  (trim(text).starts_with('{') ? read_json_shapes : read_csv_shapes)(text, file, defaults, headings,
                                                                     list);
  if (list.shapes().empty()) where.fail("it holds no shapes; add a row for each");
  // In a log, a shape's weight is the number of its rows.
  for (std::size_t i = 0; i < list.shapes().size(); ++i) list.is_weighted |= list.weight(i) != 1;
  if (const Strings unused = headings.unused(); !unused.empty()) {
    warnings.push_back(fmt::format("{}: these columns name no axis, and are left out: {}",
                                   file.string(), some_of(unused, 8)));
  }
  return list;
}

}  // namespace ksweep
