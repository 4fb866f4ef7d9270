#pragma once

#include <optional>
#include <string_view>

#include "model/resources.hpp"

namespace ksweep {

/// The most that any kernel uses which a host function can reach. `object` was compiled with a
/// section for each function, and `log` is ptxas's. None where it reaches no kernel of its own
/// file.
std::optional<Resources> launcher_resources(std::string_view object, std::string_view function,
                                            std::string_view log);

}  // namespace ksweep
