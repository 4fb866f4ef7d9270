#pragma once

#include <cstdint>
#include <map>

#include "support/location.hpp"

// A .npz file is a zip archive of .npy files. Each function throws InputError.
namespace ksweep {

struct NpzMember {
  std::string_view packed;
  bool is_deflated = false;
  std::uint64_t size = 0;  ///< Unpacked, like `checksum`.
  std::uint32_t checksum = 0;
};

bool is_zip(std::string_view bytes);

/// By the arrays' names.
std::map<std::string, NpzMember> list_npz(std::string_view bytes, const Location& where);

/// Up to `most_bytes` of a member's .npy file.
std::string unpack(const NpzMember& member, std::uint64_t most_bytes, const Location& where);

}  // namespace ksweep
