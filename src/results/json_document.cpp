#include "results/json_document.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "results/import/loose_json.hpp"
#include "support/encoding.hpp"
#include "support/error.hpp"
#include "support/gzip.hpp"
#include "support/signals.hpp"
#include "support/text.hpp"

namespace ksweep {
namespace {

// Results reach hundreds of megabytes. The library's own tree builder would hold them all, and
// searches an ordered object for each key that it adds.
class TreeBuilder {
 public:
  explicit TreeBuilder(const ShapeReader& read_shape) : read_shape_(&read_shape) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& text) { return add(text); }
  bool binary(const Json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return ++depth_ < levels_.size(); }
  bool start_array(std::size_t /*size*/) { return ++depth_ < levels_.size(); }

  bool key(const std::string& name) {
    levels_[depth_].keys.push_back(name);
    return true;
  }

  bool end_object() {
    auto& [keys, values] = levels_[depth_--];
    Json object = Json::object();
    Json::object_t::Container& members = object.get_ref<Json::object_t&>();
    members.reserve(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i)
      members.emplace_back(std::move(keys[i]), std::move(values[i]));
    keys.clear();
    values.clear();
    return add(std::move(object));
  }

  bool end_array() {
    auto& values = levels_[depth_--].values;
    Json list = Json::array_t(std::make_move_iterator(values.begin()),
                              std::make_move_iterator(values.end()));
    values.clear();
    return add(std::move(list));
  }

  bool parse_error(std::size_t offset, const std::string& /*token*/, const Json::exception& cause) {
    const std::string_view text = cause.what();
    const auto dash = text.find(" - ");  // What precedes it is the library's code and the position.
    error =
        shorten(text.substr(dash == std::string_view::npos ? text.find(' ') + 1 : dash + 3), 120);
    error_offset = offset;
    return false;
  }

  Json take_root() { return std::move(levels_[0].values.at(0)); }

  std::optional<std::size_t> error_offset;  // Nothing when it stopped for the nesting.
  std::string error;
  bool has_given_shapes = false;

 private:
  struct Level {
    Strings keys;
    std::vector<Json> values;
  };

  bool is_in_shapes() const {
    const Strings& top_keys = levels_[1].keys;
    return depth_ == 2 && levels_[2].keys.empty() && !top_keys.empty() &&
           top_keys.back() == "shapes";
  }

  bool add(Json value) {
    if (is_in_shapes() && *read_shape_) {
      throw_if_interrupted();
      has_given_shapes = true;
      if ((*read_shape_)(value)) return true;
    }
    levels_[depth_].values.push_back(std::move(value));
    return true;
  }

  const ShapeReader* read_shape_;
  std::array<Level, most_json_depth + 1> levels_;
  std::size_t depth_ = 0;
};

}  // namespace

Json read_json_document(const fs::path& file, std::string_view kind,
                        const ShapeReader& read_shape) {
  std::string text = decode_text(read_maybe_gzipped(file, most_document_bytes));
  TreeBuilder builder(read_shape);
  const auto parses = [&] {
    constexpr bool allow_comments = true;
    return Json::sax_parse(text, &builder, Json::input_format_t::json, true, allow_comments);
  };
  if (parses()) return builder.take_root();
  // Only other tools' files need mending, and they have no "shapes".
  if (builder.error_offset && !builder.has_given_shapes) {
    text = lines_as_list(without_non_finite(text).text);
    builder = TreeBuilder(read_shape);
    if (parses()) return builder.take_root();
  }

  if (trim(text).empty()) throw InputError("{}: the file is empty; give {}", file.string(), kind);
  if (!builder.error_offset) {
    throw InputError("{}: nesting is past the limit of {} levels; give {}", file.string(),
                     most_json_depth, kind);
  }
  const std::size_t offset = std::min(*builder.error_offset - 1, text.size());
  const auto line = 1 + std::count(text.data(), text.data() + offset, '\n');
  const bool is_object = trim(text).starts_with('{');
  if (!is_object && !trim(text).starts_with('[')) {
    throw InputError("{}: not valid JSON, so this is a format that ksweep does not read; give {}",
                     file.string(), kind);
  }
  if (offset == text.size() || (is_object && !trim(text).ends_with('}'))) {
    throw InputError("{}: the file is truncated at line {}; copy or write it again", file.string(),
                     line);
  }
  throw InputError("{}: not valid JSON at line {} ({}); give {}", file.string(), line,
                   builder.error, kind);
}

}  // namespace ksweep
