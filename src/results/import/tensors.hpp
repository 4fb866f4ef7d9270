#pragma once

#include "model/kernel.hpp"
#include "model/plan.hpp"

// Buffers' contents from .npy, .npz and safetensors files. Each function throws InputError.
namespace ksweep {

/// The bytes of a buffer at a shape.
std::string read_tensor(const TensorFile& file, const Scope& shape, const BufferPlan& buffer);

/// Refuses a tensor that is missing at a shape, or of another type or size than its buffer. It
/// reads only headers, and passes over buffers whose size waits for a yield.
void check_tensors(const Kernel& kernel, const Scope& shape, bool with_expected);

/// Changes with any tensor that it could name, at any shape.
std::string tensor_digest(const TensorFile& file);

}  // namespace ksweep
