#pragma once

#include "config/vocabulary.hpp"
#include "model/command_spec.hpp"

namespace ksweep {

/// "{expression}" is put in, and a doubled brace stands for one.
Template read_template(const Field& field, const Vocabulary& vocabulary);

CommandSpec read_command_spec(const Field& implementation, Vocabulary vocabulary);

CommandTiming read_command_timing(const Field& field);

}  // namespace ksweep
