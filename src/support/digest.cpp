#include "support/digest.hpp"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ksweep {

std::string digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Digest& Digest::add(std::string_view field) {
  fields_.append(std::to_string(field.size())).append(":").append(field);
  return *this;
}

std::string digest_of_files(const std::vector<fs::path>& files) {
  Digest digest;
  for (const fs::path& file : files) digest.add(digest_of(try_read_file(file).value_or("")));
  return digest.hex();
}

}  // namespace ksweep
