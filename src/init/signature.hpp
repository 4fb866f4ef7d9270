#pragma once

#include "support/text.hpp"

// What can be told of a CUDA file without compiling it.
namespace ksweep {

struct Declaration {
  std::string name;
  Strings type{};  ///< Its words and stars, in order.
  std::string default_value{};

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
};

struct SourceOutline {
  std::vector<Signature> kernels{};
  std::vector<Declaration> open_macros{};  ///< Those with a default under #ifndef.
  bool has_host_code = false;
};

SourceOutline outline_source(std::string_view text);

}  // namespace ksweep
