#pragma once

#include "config/read_program.hpp"

namespace ksweep {

/// `is_kernel` admits structs and tensor maps, which only a CUDA kernel takes.
Argument read_argument(const Field& field, const Vocabulary& vocabulary, const Strings& buffers,
                       bool is_kernel);

/// The position of the buffer that the field names.
std::size_t read_buffer_name(const Field& field, const Strings& buffers);

}  // namespace ksweep
