#pragma once

#include "compile/source_scan.hpp"

// How a parameter that no entry names reaches the code.
namespace ksweep {

/// What the files of a unit do with a name.
struct Mentions {
  bool in_flags = false;
  NameUse source{};
  NameUse headers{};  ///< The user's.
  NameUse system{};
};

Mentions mentions_in(const SourceScan& scan, const std::string& name);

struct LooseParameter {
  std::string name;
  std::string value;  ///< As C++.
  bool is_number = true;
  bool is_read_by_config = false;  ///< By a launch, say.
};

/// Adds it to the unit: as a macro, unless that would break a file that declares the name for
/// itself. False, with nothing added, where the code has no use for it.
bool pass_parameter(const LooseParameter& parameter, const Mentions& mentions, Unit& unit);

}  // namespace ksweep
