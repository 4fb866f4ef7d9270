#pragma once

#include "worker/verifier.hpp"

// The parts of certification that one small shape is enough for. Each looks for one kind of fault.
namespace ksweep {

enum class Probe {
  second_launch,  ///< An in-place kernel that skips its work on what it wrote itself.
  seen_inputs,    ///< A kernel that is right, but quicker on inputs that it has met before.
  side_streams,   ///< A launcher's work that is not ordered with the stream that it was given.
  early_start,    ///< It starts while the kernel before it is still writing.
  overflow,       ///< Infinities or NaN where the reference has none.
};

/// The outcome is `wrong` when the probe finds its fault. Throws LaunchFailure.
Outcome run_probe(Probe probe, Workspace& workspace, Verifier& verifier, std::size_t program_index,
                  LoadedProgram& program);

}  // namespace ksweep
