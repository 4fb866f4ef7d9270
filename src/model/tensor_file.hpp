#pragma once

#include "model/command_spec.hpp"
#include "support/files.hpp"

namespace ksweep {

/// A tensor in a .npy, .npz or safetensors file. Its path and its name may read axes.
struct TensorFile {
  Location where;
  fs::path folder{};  ///< What `path` is relative to.
  Template path{};
  Template name{};  ///< Empty for the file's only tensor, or else the one that is named `buffer`.
  std::string buffer{};
  bool converts = false;  ///< Whether numbers of another type may be rounded to the buffer's.

  /// Throws InputError where an axis would lead out of what `matching_files` finds.
  fs::path path_at(const Scope& shape) const;

  /// The files that some shape could name, sorted.
  std::vector<fs::path> matching_files() const;

  /// Whether some shape could give it this name.
  bool may_be_named(const std::string& tensor) const;
};

bool has_tensor_extension(std::string_view file);

}  // namespace ksweep
