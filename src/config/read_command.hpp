#pragma once

#include "config/vocabulary.hpp"
#include "model/command_spec.hpp"

namespace ksweep {

CommandSpec read_command_spec(const Field& implementation, Vocabulary vocabulary);

CommandTiming read_command_timing(const Field& field);

}  // namespace ksweep
