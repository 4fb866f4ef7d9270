#pragma once

#include <map>
#include <optional>
#include <set>

#include "support/text.hpp"

// What can be told of a CUDA file without compiling it.
namespace ksweep {

/// The value of a short decimal number.
std::optional<int> small_number(const std::string& text);

struct Declaration {
  std::string name;
  Strings type{};  ///< Its words and stars, in order.
  std::string default_value{};
  Strings extents{};  ///< Of a member that is an array.

  bool is_pointer() const;
  /// Whether what it points to cannot be written.
  bool points_to_const() const;
  /// Without qualifiers, namespaces and stars, as in "unsigned int".
  std::string plain_type() const;
};

struct Signature {
  std::string name;  ///< With its namespaces.
  std::vector<Declaration> template_parameters{};
  std::vector<Declaration> arguments{};
  std::string launch_bound{};  ///< The first argument of __launch_bounds__.
  bool has_dynamic_shared_memory = false;
  bool reads_thread_y = false;
  std::map<std::size_t, std::set<int>>
      instantiated{};  ///< The numbers that the file gives each template parameter.
};

/// A struct; or another name for a type, whose one member says which.
struct TypeDefinition {
  std::vector<Declaration> members{};
  bool is_alias = false;
  std::size_t alignment = 1;  ///< From alignas.
};

struct SourceOutline {
  std::vector<Signature> kernels{};
  std::vector<Declaration> open_macros{};         ///< Those with a default under #ifndef.
  std::map<std::string, TypeDefinition> types{};  ///< By name, without namespaces.
  std::map<std::string, int> constants{};         ///< Integers from #define and constexpr.
  bool has_host_code = false;
};

SourceOutline outline_source(std::string_view text);

}  // namespace ksweep
