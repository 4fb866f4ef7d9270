#pragma once

#include "model/target.hpp"
#include "targets/native/input_sets.hpp"

namespace ksweep {

/// As Target::count, in a session that is used for counting.
Counted count_programs(InputSets& input_sets, Session& session, const InputOptions& inputs,
                       std::span<const CountOrder> orders, const Strings& words);

}  // namespace ksweep
