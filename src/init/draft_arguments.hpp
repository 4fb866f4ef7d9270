#pragma once

#include "init/cuda_types.hpp"

namespace ksweep {

/// A line of a config, with what is left to do about it, or else a remark.
struct Line {
  std::string text;
  std::string todo{};
  std::string note{};
};

/// Starts a TODO that only the user can settle: the draft cannot be right until then.
inline constexpr std::string_view unknown_type_words = "fill in";

std::string lower_case(std::string text);
bool mentions_any(const std::string& name, const Strings& parts);

/// Guesses axes, buffers and "args" from a kernel's arguments.
class DraftedArguments {
 public:
  explicit DraftedArguments(const SourceOutline& outline) : outline_(&outline) {}

  /// Expressions have one space of names, so a taken one is changed.
  std::string claim(std::string name);

  void draft(const Signature& kernel);

  /// Another function gets the kernel's values, by name or else by position.
  std::vector<Line> lines_for(const Signature& function) const;

  std::map<std::string, std::string> template_types;  ///< What each type parameter stands for.
  std::vector<Line> axes;
  std::vector<Line> buffers;
  Strings sizes;     ///< The axes whose product is the number of elements.
  std::string rows;  ///< The axis that only the grid gives to a kernel with strides, if any.

 private:
  // A number or a pointer within an argument.
  struct Field {
    Declaration declared;
    std::optional<KnownType> type{};  // A pointer's is what it points to.
    std::size_t offset = 0;
    std::string value{};
    std::string todo{};
  };
  struct Layout {
    std::vector<Field> fields{};
    std::size_t bytes = 0;
    std::size_t alignment = 1;
    bool is_struct = false;
  };

  Declaration resolved(Declaration declared) const;
  std::optional<Layout> layout_of(const Declaration& given, int depth = 0) const;
  std::optional<Layout> struct_layout(const TypeDefinition& type, const std::string& prefix,
                                      int depth) const;
  void draft_number(Field& field, bool is_lane);
  void draft_pointer(Field& field);
  void draft_strides(const std::vector<Field*>& strides);
  std::string add_size(const std::string& wanted);
  static Line line_of(const Layout& layout, const std::string& name);

  const SourceOutline* outline_;
  std::set<std::string> taken_ = {"elements", "device", "weight", "blocks_per_sm"};
  std::set<std::string> buffer_names_;
  std::vector<std::pair<std::string, Line>> lines_;  // The kernel's, with their names.
};

}  // namespace ksweep
