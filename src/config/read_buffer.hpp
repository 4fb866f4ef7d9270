#pragma once

#include "config/read_program.hpp"

namespace ksweep {

ToleranceSpec read_tolerance(const Field& field, const Vocabulary& vocabulary,
                             const Buffer& buffer);

Buffer read_buffer(const Field& field, const Vocabulary& vocabulary, const ProgramContext& context);

/// Masks the gaps of outputs with strides, which no kernel writes.
void add_stride_masks(std::vector<Buffer>& buffers);

}  // namespace ksweep
