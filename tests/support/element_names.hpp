#pragma once

#include "model/choices.hpp"

namespace ksweep::test {

// In a header, since clang 14 refuses to see this twice in a unity build.
using enum ElementType;

}  // namespace ksweep::test
