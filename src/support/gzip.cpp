#include "support/gzip.hpp"

#include <zlib.h>

#include <array>
#include <memory>

#include "support/error.hpp"
#include "support/text.hpp"

namespace ksweep {

std::string read_maybe_gzipped(const fs::path& path, std::uint64_t limit_bytes) {
  std::string packed = read_input_file(path, limit_bytes);
  if (!packed.starts_with("\x1F\x8B")) return packed;

  constexpr int gzip_window = 16 + MAX_WBITS;
  z_stream stream = {};
  stream.next_in = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  if (inflateInit2(&stream, gzip_window) != Z_OK) throw IoError("zlib cannot start");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);

  std::string text;
  std::array<char, 1 << 16> block;
  while (text.size() <= limit_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    text.append(block.data(), block.size() - stream.avail_out);
    if (status == Z_STREAM_END && stream.avail_in == 0) return text;
    // Several members may follow one another, as pigz and cat make them.
    if (status != Z_OK && (status != Z_STREAM_END || inflateReset(&stream) != Z_OK)) {
      throw InputError("{}: the gzip data is cut short or damaged; copy the file again",
                       path.string());
    }
  }
  throw InputError("{}: unpacked, it is larger than the limit of {}; split it", path.string(),
                   format_bytes(limit_bytes));
}

}  // namespace ksweep
