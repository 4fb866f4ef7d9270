#pragma once

#include "config/vocabulary.hpp"
#include "model/kernel.hpp"

namespace ksweep {

/// Reads a config's "baseline", for a kernel whose implementations and conditions are known.
/// `unknowable` names what an engine cannot dispatch on.
Baseline read_baseline(const Field& field, const Kernel& kernel, const Vocabulary& vocabulary,
                       const Strings& unknowable);

/// The one among a parameter's values that equals `value`; 1, 1.0 and true are equal. `context`
/// says where the value comes from, as in " at n=4". Throws InputError.
Value listed_value(const Parameter& parameter, const Value& value, const Location& where,
                   const std::string& context);

}  // namespace ksweep
