#pragma once

#include "config/vocabulary.hpp"
#include "model/kernel.hpp"

namespace ksweep {

/// What the programs of one kernel share.
struct ProgramContext {
  ProgramKind programs = ProgramKind::gpu_kernels;
  Strings buffer_names;
  Strings yields;
  Program inherited;  ///< The kernel's own flags, include folders and macros.
};

/// The keys that `read_program` reads, and `more`.
Strings program_keys(const Strings& more = {});

/// Adds the "flags", "include" and "macros" of `field`.
void read_build_options(const Field& field, const Vocabulary& vocabulary, Program& program);

Program read_program(const Field& field, const Vocabulary& vocabulary,
                     const ProgramContext& context);

}  // namespace ksweep
