#include "init/draft_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "support/pattern.hpp"

namespace ksweep {
namespace {

constexpr int most_nesting = 8;
constexpr std::size_t most_fields = 1024;

std::size_t round_up_to(std::size_t bytes, std::size_t step) {
  return (bytes + step - 1) / step * step;
}

bool is_stride(const std::string& name) {
  static const Pattern usual("stride|pitch|^ld[a-z]?$|^ld_|^nb[0-9]+$|^s[a-z]?[0-9]+$");
  return usual.matches(lower_case(name));
}

// A dimension outside the rows, of which one is a fair start.
bool is_outer(const std::string& name) {
  return mentions_any(name, {"channel", "sample", "seq", "slot"});
}

bool is_read_only(const Declaration& pointer) {
  static const Pattern usual("(^|_)(in|input|src|weight|weights|bias)(_|$)");
  return pointer.points_to_const() || usual.matches(lower_case(pointer.name));
}

// Its default, where that is a plain number.
std::optional<std::string> default_number(const Declaration& declared) {
  const std::string& text = declared.default_value;
  if (text == "true" || text == "false") return text == "true" ? "1" : "0";
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (end == text.c_str() || !std::isfinite(number) ||
      std::string_view(end).find_first_not_of("fFuUlL") != std::string::npos)
    return std::nullopt;
  return fmt::format("{}", number);
}

// Floats narrower than 32 bits are passed as their bits.
std::string scalar_type(const KnownType& type) {
  const bool is_exact =
      type.element[0] == 'i' || type.element[0] == 'u' || type.element_bytes() >= 4;
  return is_exact ? type.element : fmt::format("u{}", 8 * type.element_bytes());
}

}  // namespace

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(c & 0xFF));
  return text;
}

bool mentions_any(const std::string& name, const Strings& parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [lower = lower_case(name)](const std::string& part) {
                       return lower.find(part) != std::string::npos;
                     });
}

std::string DraftedArguments::claim(std::string name) {
  while (!taken_.insert(name).second) name += "_";
  return name;
}

// Follows template parameters and aliases to a type of CUDA's own, or a struct.
Declaration DraftedArguments::resolved(Declaration declared) const {
  for (int step = 0; step < most_nesting; ++step) {
    const std::string name = declared.plain_type();
    const auto alias = outline_->types.find(name);
    Strings meaning;
    if (template_types.contains(name)) {
      meaning = {template_types.at(name)};
    } else if (!known_type(name) && alias != outline_->types.end() && alias->second.is_alias) {
      meaning = alias->second.members[0].type;
    } else {
      break;
    }
    if (contains(declared.type, "enum")) meaning.insert(meaning.begin(), "enum");
    if (declared.points_to_const()) meaning.insert(meaning.begin(), "const");
    if (declared.is_pointer()) meaning.emplace_back("*");
    declared.type = meaning;
  }
  return declared;
}

std::optional<DraftedArguments::Layout> DraftedArguments::layout_of(const Declaration& given,
                                                                    int depth) const {
  const Declaration declared = resolved(given);
  const auto known = known_type(declared.plain_type());
  if (declared.is_pointer()) return Layout{{{declared, known}}, sizeof(void*), sizeof(void*)};
  if (known) {
    Layout layout{{}, 0, known->alignment(), known->lanes > 1};
    for (int lane = 0; lane < known->lanes; ++lane, layout.bytes += known->element_bytes())
      layout.fields.push_back({declared, known, layout.bytes});
    return layout;
  }
  const auto type = outline_->types.find(declared.plain_type());
  if (type == outline_->types.end() || type->second.is_alias || depth > most_nesting)
    return std::nullopt;
  return struct_layout(type->second, depth > 0 ? declared.name + "_" : "", depth);
}

std::optional<DraftedArguments::Layout> DraftedArguments::struct_layout(const TypeDefinition& type,
                                                                        const std::string& prefix,
                                                                        int depth) const {
  Layout whole{.alignment = std::min<std::size_t>(type.alignment, 128), .is_struct = true};
  for (Declaration member : type.members) {
    std::size_t count = 1;
    for (const std::string& extent : member.extents) {
      const auto constant = outline_->constants.find(extent);
      count *= constant != outline_->constants.end() ? constant->second
                                                     : small_number(extent).value_or(0);
      if (count == 0 || count > most_fields) return std::nullopt;
    }
    // A bit-field has a colon before its width.
    if (member.type.empty() || !is_identifier(member.name) || small_number(member.type.back()))
      return std::nullopt;
    member.default_value.clear();
    const std::string name = prefix + member.name;
    for (std::size_t i = 0; i < count; ++i) {
      member.name = member.extents.empty() ? name : fmt::format("{}_{}", name, i);
      auto part = layout_of(member, depth + 1);
      if (!part || whole.fields.size() > most_fields) return std::nullopt;
      whole.bytes = round_up_to(whole.bytes, part->alignment);
      for (Field& field : part->fields)
        whole.fields.emplace_back(std::move(field)).offset += whole.bytes;
      whole.bytes += part->bytes;
      whole.alignment = std::max(whole.alignment, part->alignment);
    }
  }
  whole.bytes = round_up_to(std::max<std::size_t>(whole.bytes, 1), whole.alignment);
  return whole;
}

std::string DraftedArguments::add_size(const std::string& wanted) {
  const auto large = std::count_if(sizes.begin(), sizes.end(), std::not_fn(is_outer));
  const std::string& name = sizes.emplace_back(claim(wanted));
  axes.push_back({fmt::format("\"{}\": {}", name, large < 2 && !is_outer(name) ? 1024 : 1)});
  return name;
}

void DraftedArguments::draft_number(Field& field, bool is_lane) {
  const KnownType type = field.type.value_or(KnownType{"i32"});
  const Declaration& declared = field.declared;
  const bool is_integer = type.element[0] == 'i' || type.element[0] == 'u';
  const bool is_wide = type.element_bytes() >= 4;
  const bool is_bits = !is_integer && !is_wide;
  const bool is_size =
      is_integer && is_wide && !is_lane && !contains(declared.type, "enum") &&
      !mentions_any(declared.name, {"mode", "flag", "kind", "type", "seed", "offset", "layout"});
  std::string value;
  if (const auto given = is_bits || is_lane ? std::nullopt : default_number(declared)) {
    value = *given;
  } else if (is_size && declared.default_value.empty()) {
    value = add_size(declared.name);
  } else {
    value = is_integer || is_bits                   ? "0"
            : mentions_any(declared.name, {"eps"})  ? "1e-5"
            : mentions_any(declared.name, {"bias"}) ? "0"
                                                    : "0.5";
    static const Pattern zeros(R"([({][0,]*[)}]$)");
    if (!zeros.matches(declared.default_value))
      field.todo = (is_bits ? "the bits of " : "the value of ") + declared.name;
  }
  field.value = fmt::format("{}({})", scalar_type(type), value);
}

void DraftedArguments::draft_pointer(Field& field) {
  const Declaration& declared = field.declared;
  if (contains({"nullptr", "NULL", "0"}, declared.default_value)) {
    field.value = "u64(0)";
    return;
  }
  Declaration element = declared;
  std::erase(element.type, "*");
  const auto layout = field.type ? std::nullopt : layout_of(element);
  const std::size_t per_element = field.type ? field.type->lanes : layout ? layout->bytes : 1;
  const bool is_input = is_read_only(declared);
  field.value = declared.name;
  while (!buffer_names_.insert(field.value).second) field.value += "_";
  buffers.push_back({fmt::format(R"("{}": {{"type": "{}", "size": "{}elements", "role": "{}"}})",
                                 field.value, field.type ? field.type->element : "u8",
                                 per_element > 1 ? fmt::format("{} * ", per_element) : "",
                                 is_input ? "in" : "inout"),
                     fmt::format("its size{}{}", field.type ? "" : " and type",
                                 !is_input                    ? "; \"out\" if it is only written"
                                 : declared.points_to_const() ? ""
                                                              : " and role")});
}

// Packed rows are the likeliest layout.
void DraftedArguments::draft_strides(const std::vector<Field*>& strides) {
  if (strides.empty()) return;
  Strings inner = sizes;
  std::erase_if(inner, is_outer);
  if (inner.empty()) inner = {add_size("n")};
  const auto named = std::find_if(inner.begin(), inner.end(), [](const std::string& name) {
    return mentions_any(name, {"col", "hidden", "width", "dim"});
  });
  const std::string row = named != inner.end() ? *named : inner.back();
  if (inner.size() == 1) {
    rows = add_size("rows");
    std::rotate(sizes.begin(), sizes.end() - 1, sizes.end());
  }
  for (Field* field : strides) {
    const std::string& name = field->declared.name;
    const bool spans_all = is_outer(name) || mentions_any(name, {"batch"});
    field->value = fmt::format("{}({})", scalar_type(field->type.value_or(KnownType{"i32"})),
                               spans_all ? "elements" : row);
    field->todo = name + ", unless the data is packed";
  }
}

// A config places each member at its own size, so any further padding is spelt out.
Line DraftedArguments::line_of(const Layout& layout, const std::string& name) {
  Strings members;
  Strings todos;
  std::size_t end = 0;
  std::size_t widest = 1;
  const auto pad_to = [&](std::size_t offset, std::size_t step) {
    for (; round_up_to(end, step) < offset; ++end) members.emplace_back("\"u8(0)\"");
  };
  for (const Field& field : layout.fields) {
    const std::size_t bytes =
        field.declared.is_pointer() || !field.type ? sizeof(void*) : field.type->element_bytes();
    pad_to(field.offset, bytes);
    members.push_back("\"" + field.value + "\"");
    if (!field.todo.empty() && !contains(todos, field.todo)) todos.push_back(field.todo);
    end = field.offset + bytes;
    widest = std::max(widest, bytes);
  }
  pad_to(layout.bytes, widest);
  return {layout.is_struct ? fmt::format(R"({{"struct": [{}]}})", join(members)) : members.at(0),
          join(todos, "; "), join(members).find(name) == std::string::npos ? name : ""};
}

void DraftedArguments::draft(const Signature& kernel) {
  std::vector<std::optional<Layout>> layouts;
  std::vector<Field*> strides;
  std::vector<Field*> pointers;
  for (const Declaration& argument : kernel.arguments) layouts.push_back(layout_of(argument));
  for (auto& layout : layouts) {
    if (!layout) continue;
    for (Field& field : layout->fields) {
      const KnownType type = field.type.value_or(KnownType{"i32"});
      if (field.declared.is_pointer()) {
        pointers.push_back(&field);
      } else if (type.lanes == 1 && type.element[0] != 'f' && type.element_bytes() >= 4 &&
                 is_stride(field.declared.name) && field.declared.default_value.empty()) {
        strides.push_back(&field);
      } else {
        draft_number(field, type.lanes > 1);
      }
    }
  }
  draft_strides(strides);
  if (sizes.empty()) add_size("n");
  for (Field* pointer : pointers) draft_pointer(*pointer);
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    const Declaration& argument = kernel.arguments[i];
    const auto& layout = layouts[i];
    const bool is_map = mentions_any(argument.plain_type(), {"tensormap"});
    lines_.emplace_back(
        argument.name,
        layout ? line_of(*layout, argument.name)
               : Line{"\"i32(0)\"", fmt::format("{} {}, of type {}, as a {}", unknown_type_words,
                                                argument.name, argument.plain_type(),
                                                is_map ? "\"tensor_map\"" : "\"struct\"")});
  }
}

std::vector<Line> DraftedArguments::lines_for(const Signature& function) const {
  std::vector<Line> lines;
  for (const Declaration& argument : function.arguments) {
    const auto named = std::find_if(lines_.begin(), lines_.end(),
                                    [&](const auto& one) { return one.first == argument.name; });
    const std::size_t position = named != lines_.end() ? named - lines_.begin() : lines.size();
    Line& line =
        lines.emplace_back(position < lines_.size() ? lines_[position].second : Line{"\"i32(0)\""});
    // The two functions may take one value in different widths.
    const Declaration declared = resolved(argument);
    const auto type = known_type(declared.plain_type());
    if (type && !declared.is_pointer() && line.text.ends_with(")\""))
      line.text = "\"" + scalar_type(*type) + line.text.substr(line.text.find('('));
  }
  return lines;
}

}  // namespace ksweep
