#pragma once

#include "config/vocabulary.hpp"
#include "model/kernel.hpp"
#include "python/python_process.hpp"

namespace ksweep {

/// What the programs of one kernel share.
struct ProgramContext {
  ProgramKind programs = ProgramKind::gpu_kernels;
  Strings buffer_names;
  Strings yields;
  Program inherited;   ///< The kernel's own flags, include folders and macros.
  std::string arrays;  ///< What Python functions take, unless they say otherwise.
  mutable PythonProcess python;
};

/// What a Python function needs to know of its place in the config.
struct ProgramRole {
  std::map<std::size_t, Returned> outputs{};  ///< By buffer position.
  Strings parameters{};
};

/// That of an implementation or the reference.
ProgramRole computing_outputs(const std::vector<Buffer>& buffers);

/// The keys that `read_program` reads, and `more`.
Strings program_keys(const Strings& more = {});

/// Adds the "flags", "include" and "macros" of `field`.
void read_build_options(const Field& field, const Vocabulary& vocabulary, Program& program);

Program read_program(const Field& field, const Vocabulary& vocabulary,
                     const ProgramContext& context, const ProgramRole& role = {});

}  // namespace ksweep
