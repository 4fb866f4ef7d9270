#include "results/import/npz.hpp"

#include <zlib.h>

#include <algorithm>
#include <cstring>

namespace ksweep {
namespace {

// A field of this value stands for one of 64 bits elsewhere.
constexpr std::uint64_t see_zip64 = 0xFFFFFFFF;

[[noreturn]] void refuse_archive(const Location& where) {
  where.fail("this is not a whole .npz file; write it with numpy.savez");
}

// The offsets are those of PKWARE's APPNOTE.TXT, section 4.3.
class ZipReader {
 public:
  ZipReader(std::string_view bytes, const Location& where) : bytes_(bytes), where_(&where) {}

  std::map<std::string, NpzMember> members() const {
    const std::uint64_t end = bytes_.rfind("PK\x05\x06");
    expect(end, "PK\x05\x06");
    slice(end + 22, number(end + 20, 2));  // The comment, with which a whole archive ends.
    std::uint64_t count = number(end + 10, 2);
    std::uint64_t at = number(end + 16, 4);
    if (end >= 20 && slice(end - 20, 4) == "PK\x06\x07") {
      const std::uint64_t end64 = number(end - 12, 8);
      expect(end64, "PK\x06\x06");
      count = number(end64 + 32, 8);
      at = number(end64 + 48, 8);
    }
    std::map<std::string, NpzMember> members;
    for (; count > 0; --count) {
      expect(at, "PK\x01\x02");
      const std::string_view name = slice(at + 46, number(at + 28, 2));
      const std::uint64_t extras = at + 46 + name.size();
      const std::uint64_t extras_end = extras + number(at + 30, 2);
      if (name.ends_with(".npy"))
        members[std::string(name.substr(0, name.size() - 4))] = member(at, extras, extras_end);
      at = extras_end + number(at + 32, 2);
    }
    return members;
  }

 private:
  std::string_view slice(std::uint64_t start, std::uint64_t length) const {
    if (start > bytes_.size() || length > bytes_.size() - start) refuse_archive(*where_);
    return bytes_.substr(start, length);
  }

  std::uint64_t number(std::uint64_t start, std::size_t length) const {
    std::uint64_t value = 0;
    std::memcpy(&value, slice(start, length).data(), length);
    return value;
  }

  void expect(std::uint64_t start, std::string_view signature) const {
    if (slice(start, signature.size()) != signature) refuse_archive(*where_);
  }

  NpzMember member(std::uint64_t entry, std::uint64_t extra, std::uint64_t extras_end) const {
    while (extra < extras_end && number(extra, 2) != 1) extra += 4 + number(extra + 2, 2);
    std::uint64_t next_wide = extra + 4;
    const auto field = [&](std::uint64_t offset) {
      const std::uint64_t value = number(entry + offset, 4);
      if (value != see_zip64) return value;
      next_wide += 8;
      return number(next_wide - 8, 8);
    };
    const std::uint64_t size = field(24);
    const std::uint64_t packed_size = field(20);
    const std::uint64_t header = field(42);
    const std::uint64_t method = number(entry + 10, 2);
    if (method != 0 && method != Z_DEFLATED) refuse_archive(*where_);
    expect(header, "PK\x03\x04");
    return {slice(header + 30 + number(header + 26, 2) + number(header + 28, 2), packed_size),
            method == Z_DEFLATED, size, static_cast<std::uint32_t>(number(entry + 16, 4))};
  }

  std::string_view bytes_;
  const Location* where_;
};

std::string inflated(std::string_view packed, std::uint64_t most_bytes) {
  constexpr std::uint64_t best_ratio = 1032;  // Deflate's own limit.
  std::string bytes(std::min(most_bytes, best_ratio * packed.size()), '\0');
  z_stream stream = {};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = static_cast<uInt>(packed.size());
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = static_cast<uInt>(bytes.size());
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw IoError("zlib cannot start");
  inflate(&stream, Z_SYNC_FLUSH);
  bytes.resize(stream.total_out);
  inflateEnd(&stream);
  return bytes;
}

}  // namespace

bool is_zip(std::string_view bytes) {
  return bytes.starts_with("PK\x03\x04") || bytes.starts_with("PK\x05\x06");
}

std::map<std::string, NpzMember> list_npz(std::string_view bytes, const Location& where) {
  return ZipReader(bytes, where).members();
}

std::string unpack(const NpzMember& member, std::uint64_t most_bytes, const Location& where) {
  const std::uint64_t wanted = std::min(most_bytes, member.size);
  std::string bytes = member.is_deflated ? inflated(member.packed, wanted)
                                         : std::string(member.packed.substr(0, wanted));
  if (bytes.size() != wanted ||
      (wanted == member.size &&
       crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), wanted) != member.checksum))
    refuse_archive(where);
  return bytes;
}

}  // namespace ksweep
