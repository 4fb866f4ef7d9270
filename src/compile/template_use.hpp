#pragma once

#include <set>

#include "compile/source_scan.hpp"

namespace ksweep {

/// The positions of the template parameters that a function declares and never reads. None where
/// the texts leave a doubt: it has several definitions, say, or a macro names the parameter.
std::set<std::size_t> unread_template_parameters(std::string_view function,
                                                 const std::vector<SharedText>& texts);

}  // namespace ksweep
