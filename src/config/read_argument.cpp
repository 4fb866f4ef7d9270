#include "config/read_argument.hpp"

#include <algorithm>

#include "support/suggest.hpp"

namespace ksweep {
namespace {

Member read_plain_member(const Field& field, const Vocabulary& vocabulary, const Strings& buffers) {
  if (!field.is_text()) field.fail_kind("a buffer's name or a typed scalar such as \"i32(4)\"");
  const std::string text(trim(field.string()));
  const auto buffer = std::find(buffers.begin(), buffers.end(), text);
  if (buffer != buffers.end()) return static_cast<std::size_t>(buffer - buffers.begin());

  const auto open = text.find('(');
  if (open == std::string::npos) {
    if (is_identifier(text) && !vocabulary.knows(text)) {
      field.fail("unknown buffer \"{}\"; {}", shorten(text, 80), suggest(text, buffers));
    }
    field.fail("a scalar needs its type, as in \"i32({})\"", shorten(text, 80));
  }
  const std::string_view type_name = trim(std::string_view(text).substr(0, open));
  const auto type = enum_named<ScalarType>(type_name);
  if (!type) {
    field.fail("unknown scalar type \"{}\"; {}", shorten(type_name, 80),
               suggest(type_name, names_of<ScalarType>()));
  }
  if (!text.ends_with(')')) field.fail("put the whole expression inside {}( )", type_name);
  return ScalarArgument{*type,
                        vocabulary.parse(text.substr(open + 1, text.size() - open - 2), field)};
}

std::vector<Formula> read_extents(const Field& field, const Vocabulary& vocabulary,
                                  std::size_t count) {
  if (field.item_count() != count) field.fail("give {}", count_of(count, "expression"));
  std::vector<Formula> extents;
  for (const Field& item : field.items()) extents.push_back(vocabulary.read(item));
  return extents;
}

TensorMapArgument read_tensor_map(const Field& field, const Vocabulary& vocabulary,
                                  const Strings& buffers) {
  constexpr std::size_t most_dimensions = 5;
  field.allow_only({"buffer", "size", "stride", "box", "swizzle", "l2_promotion"});
  TensorMapArgument map{read_buffer_name(field.require("buffer", "\"weights\""), buffers)};
  const Field size = field.require("size", R"(["columns", "rows"])");
  const std::size_t rank = size.item_count();
  if (rank < 1 || rank > most_dimensions)
    size.fail("give 1 to {} sizes, the contiguous dimension first", most_dimensions);
  map.size = read_extents(size, vocabulary, rank);
  map.box = read_extents(field.require("box", "[64, 128]"), vocabulary, rank);
  if (const auto stride = field.find("stride"))
    map.stride = read_extents(*stride, vocabulary, rank - 1);
  const auto bytes = [&](const std::string& key, std::int64_t usual) {
    const auto given = field.find(key);
    return given ? vocabulary.read(*given) : constant_formula(usual, field);
  };
  map.swizzle = bytes("swizzle", 0);
  map.l2_promotion = bytes("l2_promotion", 128);
  return map;
}

Member read_member(const Field& field, const Vocabulary& vocabulary, const Strings& buffers) {
  if (!field.is_object()) return read_plain_member(field, vocabulary, buffers);
  field.allow_only({"tensor_map"});
  return read_tensor_map(field.require("tensor_map", "{...}"), vocabulary, buffers);
}

}  // namespace

std::size_t read_buffer_name(const Field& field, const Strings& buffers) {
  const auto found = std::find(buffers.begin(), buffers.end(), field.string());
  if (found != buffers.end()) return found - buffers.begin();
  field.fail("unknown buffer \"{}\"; {}", shorten(field.string(), 80),
             suggest(field.string(), buffers));
}

Argument read_argument(const Field& field, const Vocabulary& vocabulary, const Strings& buffers,
                       bool is_kernel) {
  if (!field.is_object() || !is_kernel) return {read_plain_member(field, vocabulary, buffers)};
  field.allow_only({"struct", "tensor_map"});
  const auto members = field.find("struct");
  if (!members) return {read_member(field, vocabulary, buffers)};
  if (field.find("tensor_map")) field.fail("give a struct or a tensor_map, not both");
  if (members->item_count() == 0)
    members->fail("the list is empty; give the struct's members in order");
  Argument argument;
  for (const Field& member : members->items())
    argument.push_back(read_member(member, vocabulary, buffers));
  return argument;
}

}  // namespace ksweep
