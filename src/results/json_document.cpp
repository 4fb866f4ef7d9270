#include "results/json_document.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "support/error.hpp"
#include "support/gzip.hpp"
#include "support/signals.hpp"
#include "support/text.hpp"

namespace ksweep {
namespace {

using Json = nlohmann::ordered_json;

// Results reach hundreds of megabytes, and RapidJSON reads them several times faster than the
// library that holds the trees. The methods' names are RapidJSON's.
// NOLINTBEGIN(readability-identifier-naming)
class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  explicit TreeBuilder(const ShapeReader& read_shape) : read_shape_(&read_shape) {}

  bool Null() { return add(nullptr); }
  bool Bool(bool value) { return add(value); }
  bool String(const char* text, std::size_t size, bool /*copy*/) {
    return add(std::string(text, size));
  }
  bool StartObject() { return open(); }
  bool StartArray() { return open(); }

  bool RawNumber(const char* text, std::size_t size, bool /*copy*/) {
    const auto reads_as = [&](auto& number) {
      const auto [end, error] = std::from_chars(text, text + size, number);
      return error == std::errc() && end == text + size;
    };
    if (std::uint64_t count = 0; reads_as(count)) return add(count);
    if (std::int64_t whole = 0; reads_as(whole)) return add(whole);
    if (double real = 0; reads_as(real)) return add(real);
    problem = "a number is out of range";
    return false;
  }

  bool Key(const char* text, std::size_t size, bool /*copy*/) {
    levels_[depth_].keys.emplace_back(text, size);
    return true;
  }

  bool EndObject(std::size_t /*size*/) {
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

  bool EndArray(std::size_t /*size*/) {
    auto& values = levels_[depth_--].values;
    Json list = Json::array_t(std::make_move_iterator(values.begin()),
                              std::make_move_iterator(values.end()));
    values.clear();
    return add(std::move(list));
  }

  // NOLINTEND(readability-identifier-naming)

  Json take_root() { return std::move(levels_[0].values.at(0)); }

  std::string problem;

 private:
  struct Level {
    Strings keys;
    std::vector<Json> values;
  };

  bool open() {
    if (++depth_ < levels_.size()) return true;
    problem = fmt::format("nesting is past the limit of {} levels", levels_.size() - 1);
    return false;
  }

  bool add(Json value) {
    const Strings& top_keys = levels_[1].keys;
    if (depth_ == 2 && *read_shape_ && levels_[2].keys.empty() && !top_keys.empty() &&
        top_keys.back() == "shapes") {
      throw_if_interrupted();
      (*read_shape_)(value);
    } else {
      levels_[depth_].values.push_back(std::move(value));
    }
    return true;
  }

  const ShapeReader* read_shape_;
  std::array<Level, 33> levels_;
  std::size_t depth_ = 0;
};

}  // namespace

Json read_json_document(const fs::path& file, std::string_view kind,
                        const ShapeReader& read_shape) {
  const std::string text = decode_text(read_maybe_gzipped(file, most_document_bytes));
  TreeBuilder builder(read_shape);
  using namespace rapidjson;
  MemoryStream stream(text.data(), text.size());
  const ParseResult parsed =
      Reader().Parse<kParseNumbersAsStringsFlag | kParseValidateEncodingFlag | kParseCommentsFlag>(
          stream, builder);
  if (!parsed.IsError()) return builder.take_root();
  if (trim(text).empty()) throw InputError("{}: the file is empty; give {}", file.string(), kind);
  const std::size_t offset = std::min(parsed.Offset(), text.size());
  const auto line = 1 + std::count(text.data(), text.data() + offset, '\n');
  if (trim(text).starts_with('{') && (offset == text.size() || !trim(text).ends_with('}'))) {
    throw InputError("{}: the file is truncated at line {}; copy or write it again", file.string(),
                     line);
  }
  throw InputError("{}: not valid JSON at line {} ({}); give {}", file.string(), line,
                   builder.problem.empty() ? GetParseError_En(parsed.Code()) : builder.problem,
                   kind);
}

DocumentKind kind_of_document(const fs::path& file) {
  bool has_verdicts = false;
  const Json root =
      read_json_document(file, "a file that ksweep or Google Benchmark wrote",
                         [&](const Json& shape) { has_verdicts |= shape.contains("verdict"); });
  if (root.contains("benchmarks")) return DocumentKind::gbench;
  if (has_verdicts) return DocumentKind::comparison;
  return root.contains("environment") && root.contains("shapes") ? DocumentKind::results
                                                                 : DocumentKind::other;
}

}  // namespace ksweep
