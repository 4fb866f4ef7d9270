#include "results/import/npy.hpp"

#include <charconv>
#include <cmath>
#include <cstring>

#include "model/element_type.hpp"

namespace ksweep {
namespace {

constexpr std::uint64_t most_npy_bytes = 2ULL << 30;

struct Array {
  std::string description;  // Such as "<f4".
  double elements = 1;
  std::string_view data;
};

// The text between `open` and `close` that follows a key of the header's dictionary.
std::string_view header_value(std::string_view header, std::string_view key, char open,
                              char close) {
  const auto at = header.find(key);
  const auto start = at == std::string_view::npos ? at : header.find(open, at + key.size());
  if (start == std::string_view::npos) return "?";
  return header.substr(start + 1, header.find(close, start + 1) - start - 1);
}

Array parse(std::string_view bytes, const Location& where) {
  const auto damaged = [&] {
    where.fail("this is not a whole .npy file; write it with numpy.save");
  };
  if (bytes.size() < 12 || !bytes.starts_with("\x93NUMPY")) damaged();
  const std::size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  std::size_t length = 0;
  std::memcpy(&length, bytes.data() + 8, length_bytes);
  if (8 + length_bytes + length > bytes.size()) damaged();
  const std::string_view header = bytes.substr(8 + length_bytes, length);
  if (trim(header_value(header, "'fortran_order'", ':', ',')) != "False") {
    where.fail("the array is in Fortran order; save numpy.ascontiguousarray of it");
  }
  Array array{.description = std::string(header_value(header, "'descr'", '\'', '\'')),
              .data = bytes.substr(8 + length_bytes + length)};
  for (const std::string& item : split(header_value(header, "'shape'", '(', ')'), ',')) {
    const std::string_view text = trim(item);
    std::uint64_t extent = 1;
    if (!text.empty() && std::from_chars(text.begin(), text.end(), extent).ec != std::errc()) {
      damaged();
    }
    array.elements *= static_cast<double>(extent);
  }
  return array;
}

ElementType stored_type(const std::string& description, const Location& where) {
  if (description.size() == 3 && (description[0] == '<' || description[0] == '|')) {
    const char kind = description[1] == 'b' || description[1] == 'V' ? 'u' : description[1];
    const auto type =
        enum_named<ElementType>(fmt::format("{}{}", kind, (description[2] - '0') * 8));
    if (type) return *type;
  }
  where.fail("the array's type is \"{}\"; save little-endian floats or integers",
             shorten(description, 20));
}

Bits convert(Format from, Format to, Bits bits) {
  const double value = decode(from, bits);
  if (is_finite(value)) return encode(to, value);
  if (to.encoding != Encoding::ieee || std::isnan(value)) return low_mask(to.bits);
  return (largest_finite(to) + 1) | (value < 0 ? 1ULL << (to.bits - 1) : 0);
}

}  // namespace

std::string read_npy_file(const fs::path& path) { return read_input_file(path, most_npy_bytes); }

std::string read_npy(const fs::path& path, ElementType type, std::uint64_t elements,
                     const Location& where) {
  const Location place{where.file, fmt::format("{}: {}", where.key, path.filename().string())};
  const std::string bytes = read_npy_file(path);
  const Array array = parse(bytes, place);
  const ElementType stored = stored_type(array.description, place);
  const Format from = format_of(stored);
  const Format to = format_of(type);
  const bool numpy_lacks_type = type >= ElementType::bf16 && type <= ElementType::e2m1;
  const bool is_bits = numpy_lacks_type && from.encoding == Encoding::unsigned_integer &&
                       from.bits == std::max<int>(to.bits, 8);
  const std::uint64_t wanted = is_bits && to.bits < 8 ? bytes_for(type, elements) : elements;
  if (array.elements != static_cast<double>(wanted)) {
    place.fail(
        "the array has {:.0f} elements, but the buffer needs {} at this shape; make them agree",
        array.elements, wanted);
  }
  if (array.data.size() != bytes_for(stored, wanted)) {
    place.fail("the data's length does not match the header; save the file again");
  }
  if (is_bits || stored == type) return std::string(array.data);

  std::string converted(bytes_for(type, elements), '\0');
  for (std::uint64_t i = 0; i < elements; ++i) {
    Bits bits = 0;
    std::memcpy(&bits, array.data.data() + i * from.bits / 8, from.bits / 8);
    bits = convert(from, to, bits);
    if (to.bits < 8) {
      converted[i / 2] = static_cast<char>(converted[i / 2] | bits << (i % 2 * 4));
    } else {
      std::memcpy(converted.data() + i * to.bits / 8, &bits, to.bits / 8);
    }
  }
  return converted;
}

}  // namespace ksweep
