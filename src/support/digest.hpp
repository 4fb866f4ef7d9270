#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "support/files.hpp"

namespace ksweep {

/// A 128-bit content hash in hexadecimal.
std::string digest_of(std::string_view bytes);

/// Of their contents, in order. A missing file counts as empty.
std::string digest_of_files(const std::vector<fs::path>& files);

/// Hashes a sequence of fields. Their boundaries count: ("ab", "c") differs from ("a", "bc").
class Digest {
 public:
  Digest& add(std::string_view field);
  std::string hex() const { return digest_of(fields_); }

 private:
  std::string fields_;
};

}  // namespace ksweep
