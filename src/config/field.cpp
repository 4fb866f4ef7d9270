#include "config/field.hpp"

#include <nlohmann/json.hpp>

#include "support/digest.hpp"
#include "support/pipes.hpp"
#include "support/suggest.hpp"

namespace ksweep {

bool Field::is_object() const { return json_->is_object(); }
bool Field::is_list() const { return json_->is_array(); }
bool Field::is_text() const { return json_->is_string(); }

void Field::fail_kind(std::string_view wanted) const {
  fail("expected {}, but found {}", wanted, shorten(json_->dump(), 60));
}

Field Field::member(const std::string& name, const Json& json) const {
  return {json, {file, (key.empty() ? "" : key + ".") + shorten(name, 80)}, name};
}

void Field::allow_only(const Strings& keys) const {
  for (const Field& given : members()) {
    if (given.name() == "description" || given.name() == "$schema") continue;
    if (std::find(keys.begin(), keys.end(), given.name()) == keys.end()) {
      given.fail("unknown key; {}", suggest(given.name(), keys));
    }
  }
}

std::optional<Field> Field::find(const std::string& key) const {
  if (!is_object()) fail_kind("an object in { }");
  const auto found = json_->find(key);
  if (found == json_->end()) return std::nullopt;
  return member(key, *found);
}

Field Field::require(const std::string& key, std::string_view example) const {
  if (auto found = find(key)) return *found;
  member(key, *json_).fail("missing key; add it, as in \"{}\": {}", key, example);
}

std::vector<Field> Field::members() const {
  if (!is_object()) fail_kind("an object in { }");
  std::vector<Field> fields;
  for (const auto& [name, json] : json_->items()) fields.push_back(member(name, json));
  return fields;
}

std::vector<Field> Field::members_of(const std::string& key) const {
  const auto object = find(key);
  return object ? object->members() : std::vector<Field>();
}

std::size_t Field::item_count() const { return is_list() ? json_->size() : 1; }

std::vector<Field> Field::items() const {
  if (!is_list()) return {*this};
  constexpr std::size_t most_items = 100'000;
  if (json_->size() > most_items) {
    fail("{} items are past the limit of {} in one list; use fewer", json_->size(), most_items);
  }
  std::vector<Field> fields;
  for (const Json& item : *json_) {
    fields.push_back({item, {file, fmt::format("{}[{}]", key, fields.size())}, name_});
  }
  return fields;
}

std::vector<Field> Field::items_of(const std::string& key) const {
  const auto list = find(key);
  return list ? list->items() : std::vector<Field>();
}

std::string Field::string() const {
  if (!is_text()) fail_kind("a string in quotes");
  auto text = json_->get<std::string>();
  if (text.find('\0') != std::string::npos) fail("the string holds a NUL character; remove it");
  return text;
}

bool Field::boolean() const {
  if (!json_->is_boolean()) fail_kind("true or false");
  return json_->get<bool>();
}

double Field::number() const {
  if (!json_->is_number()) fail_kind("a number");
  return json_->get<double>();
}

Value Field::scalar() const {
  if (is_text()) return string();
  if (json_->is_boolean()) return boolean();
  if (json_->is_number_float()) return number();
  if (!json_->is_number()) fail_kind("a number, a string, true or false");
  if (json_->is_number_unsigned() && json_->get<std::int64_t>() < 0) {
    fail("overflow: {} does not fit a signed 64-bit integer; use a smaller value", json_->dump());
  }
  return json_->get<std::int64_t>();
}

std::string Field::digest() const { return digest_of(json_->dump()); }

fs::path Field::folder() const { return folder_of(file); }

fs::path Field::existing_file() const {
  fs::path path = folder() / string();
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) && !fs::is_fifo(path, ignored)) {
    fail("there is no file {}; give a path relative to this file", path.string());
  }
  return path;
}

fs::path Field::existing_folder() const {
  fs::path path = folder() / string();
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) {
    fail("there is no folder {}; give a path relative to this file", path.string());
  }
  return path;
}

std::size_t Field::one_of(const Strings& names) const {
  const auto found = std::find(names.begin(), names.end(), string());
  if (found == names.end())
    fail("unknown value \"{}\"; {}", shorten(string(), 80), suggest(string(), names));
  return found - names.begin();
}

void check_format(const Field& format) {
  if (format.number() != 1) {
    format.fail("this ksweep reads format 1, not {}; write \"format\": 1, or upgrade ksweep",
                format.number());
  }
}

}  // namespace ksweep
