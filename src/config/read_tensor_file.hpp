#pragma once

#include "config/vocabulary.hpp"
#include "model/tensor_file.hpp"

namespace ksweep {

/// Reads a file's path, or an object with "file", for the buffer of this name.
TensorFile read_tensor_file(const Field& field, const std::string& buffer,
                            const Vocabulary& vocabulary, const Strings& yields);

}  // namespace ksweep
