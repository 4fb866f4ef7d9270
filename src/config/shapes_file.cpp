#include "config/shapes_file.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "config/json_file.hpp"
#include "config/number_convention.hpp"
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

// The lines that give no value for an axis, for warnings.
struct BlankRows {
  Strings left_out;
  std::map<std::string, Strings> defaulted;  // By axis.
};

// As in "Total", "Grand total:" or "llama subtotal".
bool names_a_total(const std::string& cell) {
  std::string text = folded_heading(cell);
  if (text.ends_with(':')) text.pop_back();
  const Strings words = split(text, '_');
  return std::any_of(words.begin(), words.end(), [](const std::string& word) {
    return word == "total" || word == "totals" || word == "subtotal";
  });
}

class CsvShapes {
 public:
  CsvShapes(std::string_view text, const fs::path& file, const Shape& defaults, Headings& headings)
      : file_(file),
        defaults_(&defaults),
        header_(find_header(text, headings, {file.string(), ""})),
        positions_(headings.match(header_.cells, line_of(file, header_.rest.line()))) {}

  void read(ShapeList& list, BlankRows& blanks) const {
    NumberConvention convention(header_.cells.size() > 1 ? std::optional(header_.separator)
                                                         : std::nullopt);
    for_each_row([&](const Strings& cells, const Location& where) {
      if (!is_shape(cells)) return blanks.left_out.push_back(where.key);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (!cells[i].empty() && (is_integer(i) || is_weight(i)))
          convention.observe(cells[i], is_integer(i), header_.cells[i], where);
      }
    });
    const char mark = convention.decimal_mark();
    for_each_row([&](const Strings& cells, const Location& where) {
      if (!is_shape(cells)) return;
      Shape shape = *defaults_;
      double weight = 1;
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (is_weight(i) && !cells[i].empty()) {
          weight = spreadsheet_number(cells[i], mark).value();
          list.is_weighted = true;
        }
        if (!is_axis(i)) continue;
        auto& [axis, value] = shape[*positions_[i]];
        if (cells[i].empty()) {
          blanks.defaulted[axis].push_back(where.key);
        } else {
          value = is_integer(i) ? Value(spreadsheet_integer(cells[i], mark).value()) : cells[i];
        }
      }
      list.add(std::move(shape), weight, where);
    });
  }

 private:
  bool is_weight(std::size_t column) const { return positions_[column] == defaults_->size(); }
  bool is_axis(std::size_t column) const { return positions_[column] && !is_weight(column); }
  bool is_integer(std::size_t column) const {
    return is_axis(column) &&
           std::holds_alternative<std::int64_t>((*defaults_)[*positions_[column]].value);
  }

  // A row is none when it gives no axis, or is labelled a total and lacks the value of one.
  bool is_shape(const Strings& cells) const {
    bool gives_one = false;
    bool lacks_one = false;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!is_axis(i)) continue;
      gives_one |= !cells[i].empty();
      lacks_one |= cells[i].empty() || (is_integer(i) && names_a_total(cells[i]));
    }
    return gives_one && !(lacks_one && std::any_of(cells.begin(), cells.end(), names_a_total));
  }

  // Each row that holds an axis or a weight, with a cell for every column.
  template <typename Visit>
  void for_each_row(const Visit& visit) const {
    DelimitedReader reader = header_.rest;
    while (auto cells = reader.next_row()) {
      const Location where = line_of(file_, reader.line());
      if (reader.is_torn()) where.fail("a quote is never closed; close or remove it");
      while (!cells->empty() && cells->back().empty()) cells->pop_back();
      if (cells->size() > positions_.size()) {
        where.fail("it has {} cells, but the header has {}; quote values that hold a separator",
                   cells->size(), positions_.size());
      }
      bool is_empty = true;
      for (std::size_t i = 0; i < cells->size(); ++i)
        is_empty &= !positions_[i] || (*cells)[i].empty();
      cells->resize(positions_.size());
      if (!is_empty) visit(*cells, where);
    }
  }

  fs::path file_;
  const Shape* defaults_;
  CsvHeader header_;
  std::vector<std::optional<std::size_t>> positions_;  // By column.
};

void read_json_shapes(std::string_view text, const fs::path& file, const Shape& defaults,
                      Headings& headings, ShapeList& list, BlankRows& blanks) {
  std::size_t number = 0;
  std::size_t rows = 0;
  for (const std::string& line : split(text, '\n')) {
    const Location where = line_of(file, ++number);
    if (trim(line).empty()) continue;
    const Json json = parse_json(line, where.text());
    const Field row(json, where.text());
    const std::vector<Field> fields = row.members();
    Strings keys;
    for (const Field& field : fields) keys.push_back(field.name());
    const auto positions = headings.match(keys, row);
    if (std::count(positions.begin(), positions.end(), std::nullopt) == std::ssize(positions))
      row.fail("it names no axis; use the keys: {}", join(headings.names()));
    Shape shape = defaults;
    double weight = 1;
    std::set<std::size_t> given;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!positions[i]) continue;
      if (headings.is_weight(*positions[i])) {
        weight = fields[i].number();
      } else {
        shape[*positions[i]].value = read_axis_value(fields[i], defaults[*positions[i]].value);
        given.insert(*positions[i]);
      }
    }
    if (given.empty()) {
      blanks.left_out.push_back(where.key);
      continue;
    }
    for (std::size_t axis = 0; axis < defaults.size(); ++axis) {
      if (!given.contains(axis)) blanks.defaulted[defaults[axis].name].push_back(where.key);
    }
    list.is_weighted |= std::count(positions.begin(), positions.end(), defaults.size()) > 0;
    list.add(std::move(shape), weight, row);
    ++rows;
  }
  // An axis that no row names is like a column that the file does not have.
  std::erase_if(blanks.defaulted, [&](const auto& axis) { return axis.second.size() == rows; });
}

}  // namespace

ShapeList read_shapes_file(const fs::path& file, const Shape& defaults, Strings& warnings) {
  const std::string text = decode_text(read_input_file(file, most_shapes_file_bytes));
  const Location where{file.string(), ""};
  if (text.find('\0') != std::string::npos)
    where.fail("this is not text; save it as CSV or JSON Lines, in UTF-8 or marked UTF-16");
  Headings headings(defaults);
  ShapeList list;
  BlankRows blanks;
  if (trim(text).starts_with('{')) {
    read_json_shapes(text, file, defaults, headings, list, blanks);
  } else {
    CsvShapes(text, file, defaults, headings).read(list, blanks);
  }
  if (list.shapes().empty()) where.fail("it holds no shapes; add a row for each");
  // In a log, a shape's weight is the number of its rows.
  for (std::size_t i = 0; i < list.shapes().size(); ++i) list.is_weighted |= list.weight(i) != 1;
  if (const Strings unused = headings.unused(); !unused.empty()) {
    warnings.push_back(fmt::format("{}: these columns name no axis, and are left out: {}",
                                   file.string(), some_of(unused, 8)));
  }
  if (!blanks.left_out.empty()) {
    warnings.push_back(
        fmt::format("{}: these rows are totals or give no axis, and are left out: {}",
                    file.string(), some_of(blanks.left_out, 8)));
  }
  for (const auto& [axis, lines] : blanks.defaulted) {
    warnings.push_back(fmt::format("{}: these rows leave {} blank, and get its default of {}: {}",
                                   file.string(), axis, to_literal(*find_value(defaults, axis)),
                                   some_of(lines, 8)));
  }
  return list;
}

}  // namespace ksweep
