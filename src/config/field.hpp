#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/json_file.hpp"
#include "expr/value.hpp"
#include "support/enum_names.hpp"
#include "support/location.hpp"

namespace ksweep {

/// A JSON value that knows where it stands. A reader that meets the wrong kind throws InputError.
class Field : public Location {
 public:
  Field(const Json& json, const fs::path& path) : Location{path.string(), ""}, json_(&json) {}

  /// Its key in the object that holds it.
  const std::string& name() const { return name_; }

  bool is_object() const;
  bool is_list() const;
  bool is_text() const;

  /// Refuses other keys, but for "description" and "$schema", which are for people and editors.
  void allow_only(const Strings& keys) const;
  std::optional<Field> find(const std::string& key) const;
  Field require(const std::string& key, std::string_view example) const;

  std::vector<Field> members() const;
  /// The members of the object under `key`; none when it is absent.
  std::vector<Field> members_of(const std::string& key) const;

  std::size_t item_count() const;
  /// A list's items. Anything else counts as a list of one.
  std::vector<Field> items() const;
  std::vector<Field> items_of(const std::string& key) const;

  std::string string() const;
  bool boolean() const;
  double number() const;
  Value scalar() const;
  std::string digest() const;

  /// The folder that its paths are relative to.
  fs::path folder() const;
  fs::path existing_file() const;
  fs::path existing_folder() const;

  /// The position of its text among `names`.
  std::size_t one_of(const Strings& names) const;

  template <typename Enum>
  Enum choice() const {
    return static_cast<Enum>(one_of(names_of<Enum>()));
  }

  [[noreturn]] void fail_kind(std::string_view wanted) const;

 private:
  Field(const Json& json, Location location, std::string name)
      : Location(std::move(location)), json_(&json), name_(std::move(name)) {}

  Field member(const std::string& name, const Json& json) const;

  const Json* json_;
  std::string name_;
};

/// Refuses a "format" that this version cannot read.
void check_format(const Field& format);

}  // namespace ksweep
