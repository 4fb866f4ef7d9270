#pragma once

#include <memory>

#include "support/files.hpp"

namespace ksweep {

/// A file's bytes, of which only those that are looked at are read. A pipe is read whole.
class MappedFile {
 public:
  /// Throws InputError when it is unreadable, or a pipe that gives more than the limit.
  MappedFile(const fs::path& path, std::uint64_t pipe_limit_bytes);

  std::string_view bytes() const { return bytes_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

}  // namespace ksweep
