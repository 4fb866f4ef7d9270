#pragma once

#include <string>
#include <string_view>

namespace ksweep {

/// A 128-bit content hash in hexadecimal.
std::string digest_of(std::string_view bytes);

/// Hashes a sequence of fields. Their boundaries count: ("ab", "c") differs from ("a", "bc").
class Digest {
 public:
  Digest& add(std::string_view field);
  std::string hex() const { return digest_of(fields_); }

 private:
  std::string fields_;
};

}  // namespace ksweep
