#include "support/gzip.hpp"

#include <zlib.h>

#include <array>
#include <memory>

#include "support/error.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace ksweep {

constexpr int gzip_window = 16 + MAX_WBITS;  // The 16 asks zlib for gzip's header, not its own.

std::string read_maybe_gzipped(const fs::path& path, std::uint64_t limit_bytes) {
  std::string packed = read_input_file(path, limit_bytes);
  if (!packed.starts_with("\x1F\x8B")) return packed;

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

void write_maybe_gzipped(const fs::path& path, std::string_view contents) {
  if (path.extension() != ".gz") return write_atomically(path, contents);
  z_stream stream = {};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw IoError("zlib cannot start");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, contents.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(contents.data()));
  stream.avail_in = static_cast<uInt>(contents.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END || stream.total_in != contents.size())
    throw IoError("{}: it is too large to gzip; leave .gz out", path.string());
  write_atomically(path, std::string_view(packed).substr(0, stream.total_out));
}

fs::path without_gz(const fs::path& path) {
  return path.extension() == ".gz" ? fs::path(path).replace_extension() : path;
}

}  // namespace ksweep
