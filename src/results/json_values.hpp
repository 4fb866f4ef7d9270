#pragma once

#include <nlohmann/json.hpp>

#include "model/results.hpp"
#include "support/json.hpp"

// The parts that results, tables and comparisons spell alike. Readers throw the library's
// exceptions; `reading` turns those into InputError.
namespace ksweep {

/// A list, an object or null becomes its JSON text.
template <typename AnyJson>
Value value_from_json(const AnyJson& json) {
  if (json.is_boolean()) return json.template get<bool>();
  if (json.is_number_integer()) return json.template get<std::int64_t>();
  if (json.is_number()) return json.template get<double>();
  return json.is_string() ? json.template get<std::string>() : json.dump();
}

/// An empty object where the key is absent.
const Json& member_or_empty(const Json& object, const char* key);

template <typename T>
std::optional<T> optional_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return found->get<T>();
}

/// Runs `read`, and blames any failure on the key of the file, which `writer` wrote.
void reading(const std::string& file, const std::string& key, const std::function<void()>& read,
             std::string_view writer = "ksweep");

std::optional<double> read_weight(const Json& shape);
Bindings read_bindings(const Json& object);
VariantName read_variant_name(const Json& object);
Ceilings read_ceilings(const Json& object);
Environment read_environment(const Json& object);
LaunchText read_launch_text(const Json& object);
Geometry read_launch_geometry(const Json& object);

Json json_of(const Value& value);
Json json_of(const Bindings& bindings);
Json json_of(const VariantName& name);
Json json_of(const Ceilings& ceilings);
Json json_of(const Resources& used);
Json json_of(const Environment& environment);
Json json_of(const LaunchText& launch);
Json json_of(const Geometry& launch);

std::string one_line(const Json& json);

/// Joins rendered members or items, one per line, so that diffs stay readable.
std::string json_block(std::string_view brackets, const Strings& lines, std::size_t depth);
Strings member_lines(const Json& object);

/// Each only where it has names.
void add_name_lists(Strings& lines, const Strings& conditions, const Strings& layout);

}  // namespace ksweep
