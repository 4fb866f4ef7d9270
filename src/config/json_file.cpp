#include "config/json_file.hpp"

#include <nlohmann/json.hpp>
#include <unordered_set>

#include "support/encoding.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace ksweep {
namespace {

// A pass ahead of the real parse, which would keep the last of two equal keys in silence.
class StructureCheck : public nlohmann::json_sax<Json> {
 public:
  explicit StructureCheck(std::string file_name) : file_name_(std::move(file_name)) {}

  bool null() override { return value(); }
  bool boolean(bool /*unused*/) override { return value(); }
  bool number_integer(number_integer_t /*unused*/) override { return value(); }
  bool number_unsigned(number_unsigned_t /*unused*/) override { return value(); }
  bool number_float(number_float_t /*unused*/, const string_t& /*unused*/) override {
    return value();
  }
  bool string(string_t& /*unused*/) override { return value(); }
  bool binary(binary_t& /*unused*/) override { return value(); }
  bool start_object(std::size_t /*unused*/) override { return open(false); }
  bool start_array(std::size_t /*unused*/) override { return open(true); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    Level& level = levels_.back();
    level.key = name;
    if (!level.keys.insert(name).second) fail("duplicate key; keep one of the two");
    if (level.keys.size() > most_keys_per_object) {
      fail(fmt::format("past the limit of {} keys in one object; split the config",
                       most_keys_per_object));
    }
    return true;
  }

  bool parse_error(std::size_t /*unused*/, const std::string& /*unused*/,
                   const Json::exception& error) override {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(' ') + 1);  // The library's error code.
    const bool early_bracket = reason.find("unexpected '}'") != std::string_view::npos ||
                               reason.find("unexpected ']'") != std::string_view::npos;
    fail(fmt::format("not valid JSON: {}; {}", shorten(reason, 300),
                     early_bracket ? "remove a trailing comma, or match the brackets"
                                   : "correct the syntax there"));
  }

 private:
  struct Level {
    bool is_list;
    std::size_t finished_items = 0;
    std::string key{};
    std::unordered_set<std::string> keys{};
  };

  [[noreturn]] void fail(const std::string& problem) const {
    std::string path;
    for (const Level& level : levels_) {
      if (level.is_list) path += fmt::format("[{}]", level.finished_items);
      if (!level.key.empty()) path += (path.empty() ? "" : ".") + shorten(level.key, 80);
    }
    throw InputError("{}: {}{}{}", file_name_, path, path.empty() ? "" : ": ", problem);
  }

  bool value() {
    if (!levels_.empty()) ++levels_.back().finished_items;
    return true;
  }

  bool open(bool is_list) {
    if (levels_.size() == most_json_depth) {
      fail(fmt::format("nesting is past the limit of {} levels; flatten it", most_json_depth));
    }
    levels_.push_back({is_list});
    return true;
  }

  bool close() {
    levels_.pop_back();
    return value();
  }

  std::string file_name_;
  std::vector<Level> levels_;
};

}  // namespace

Json parse_json(const std::string& text, const std::string& file_name) {
  if (trim(text).empty()) throw InputError("{}: the file is empty; it must hold JSON", file_name);
  constexpr bool allow_comments = true;
  StructureCheck check(file_name);
  Json::sax_parse(text, &check, Json::input_format_t::json, true, allow_comments);
  return Json::parse(text, nullptr, true, allow_comments);
}

Json read_json_file(const fs::path& path) {
  return parse_json(decode_text(read_input_file(path, most_config_bytes)), path.string());
}

}  // namespace ksweep
