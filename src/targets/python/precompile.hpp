#pragma once

#include "compile/builder.hpp"
#include "model/device_facts.hpp"
#include "model/kernel.hpp"

namespace ksweep {

/// For a function that has nothing to compile. It is ready.
BuildTicket plain_python_build();

/// Has the Triton kernels of one call compiled into Triton's cache, by a process with no GPU. A
/// function that cannot run without its data is left to the worker, with a warning if it
/// `has_variants`.
BuildTicket precompile(Builder& builder, const Program& program, const std::string& call,
                       const DeviceFacts& device, bool has_variants);

}  // namespace ksweep
