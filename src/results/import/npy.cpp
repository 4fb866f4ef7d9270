#include "results/import/npy.hpp"

#include <cstring>

#include "support/number.hpp"
#include "support/text.hpp"

namespace ksweep {
namespace {

// The text between `open` and `close` that follows a key of the header's dictionary.
std::string_view header_value(std::string_view header, std::string_view key, char open,
                              char close) {
  const auto at = header.find(key);
  const auto start = at == std::string_view::npos ? at : header.find(open, at + key.size());
  if (start == std::string_view::npos) return "?";
  return header.substr(start + 1, header.find(close, start + 1) - start - 1);
}

// From a byte order, a kind and a size in bytes, as in "<f4".
void read_npy_type(StoredTensor& tensor) {
  const std::string& word = tensor.type_word;
  if (word.size() != 3 || (word[0] != '<' && word[0] != '|')) return;
  const unsigned bits = 8 * (word[2] - '0');
  tensor.is_void = word[1] == 'V' && bits <= 64;
  // NumPy has no float of one byte. It is how ml_dtypes saves float8_e5m2.
  tensor.type =
      word.ends_with("f1")
          ? ElementType::e5m2
          : enum_named<ElementType>(fmt::format("{}{}", word[1] == 'b' ? 'u' : word[1], bits));
  if (tensor.type || tensor.is_void) tensor.bits = bits;
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with("\x93NUMPY"); }

StoredTensor parse_npy(std::string_view bytes, const Location& where) {
  const auto damaged = [&] {
    where.fail("this is not a whole .npy file; write it with numpy.save");
  };
  if (bytes.size() < 12 || !is_npy(bytes)) damaged();
  const std::size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  std::size_t length = 0;
  std::memcpy(&length, bytes.data() + 8, length_bytes);
  if (8 + length_bytes + length > bytes.size()) damaged();
  const std::string_view header = bytes.substr(8 + length_bytes, length);
  const std::string_view is_fortran = trim(header_value(header, "'fortran_order'", ':', ','));
  if (is_fortran.starts_with("True"))
    where.fail("the array is in Fortran order; save numpy.ascontiguousarray of it");
  if (!is_fortran.starts_with("False")) damaged();
  const bool has_fields = trim(header_value(header, "'descr'", ':', ',')).starts_with('[');
  StoredTensor tensor{.type_word = has_fields
                                       ? "records"
                                       : std::string(header_value(header, "'descr'", '\'', '\'')),
                      .data = bytes.substr(8 + length_bytes + length)};
  read_npy_type(tensor);
  for (const std::string& item : split(header_value(header, "'shape'", '(', ')'), ',')) {
    if (trim(item).empty()) continue;
    const auto extent = whole_text_as<std::uint64_t>(trim(item));
    if (!extent) damaged();
    tensor.shape.push_back(extent.value_or(0));
  }
  return tensor;
}

}  // namespace ksweep
