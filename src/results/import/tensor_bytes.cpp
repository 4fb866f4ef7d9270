#include "results/import/tensor_bytes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "model/element_type.hpp"
#include "support/text.hpp"

namespace ksweep {
namespace {

enum class Reading {
  as_it_is,
  packed,        // Each stored byte holds two e2m1.
  one_per_byte,  // Each holds one, in its low half.
  converted,
};

std::string type_text(const StoredTensor& tensor) {
  const std::string word = shorten(tensor.type_word, 20);
  if (tensor.type) return fmt::format("{} (\"{}\")", name_of(*tensor.type), word);
  if (!tensor.is_void) return fmt::format("\"{}\"", word);
  return fmt::format("raw items (\"{}\"{})", word,
                     tensor.bits == 16  ? ", as ml_dtypes saves bf16"
                     : tensor.bits == 8 ? ", as ml_dtypes saves e4m3 and e2m1"
                                        : "");
}

// NumPy lacks the narrow floats. They come as raw items, or as a view of integers of their width.
bool holds_bits_of(const StoredTensor& tensor, ElementType type) {
  const Format format = format_of(type);
  if (tensor.bits != std::max<unsigned>(format.bits, 8)) return false;
  if (!tensor.type && format.encoding == Encoding::unsigned_integer) return true;
  if (type < ElementType::bf16 || type > ElementType::e2m1) return false;
  // ml_dtypes does name e5m2, so raw bytes are one of its other types.
  if (tensor.is_void) return type != ElementType::e5m2;
  return tensor.type && !is_float(format_of(*tensor.type));
}

Reading reading_of(const StoredTensor& tensor, const WantedTensor& wanted, const Location& where) {
  if (tensor.bits == 0) {
    where.fail("it holds {}, but the buffer is {}; save little-endian floats or integers",
               type_text(tensor), name_of(wanted.type));
  }
  if (tensor.type == wanted.type) return Reading::as_it_is;
  if (tensor.type && wanted.converts) return Reading::converted;
  if (!holds_bits_of(tensor, wanted.type)) {
    where.fail("it holds {}, but the buffer is {}; make them agree{}", type_text(tensor),
               name_of(wanted.type),
               tensor.type ? ", or add \"convert\": true beside \"file\"" : "");
  }
  if (wanted.type != ElementType::e2m1) return Reading::as_it_is;
  return tensor.is_void && tensor.elements() == static_cast<double>(wanted.elements)
             ? Reading::one_per_byte
             : Reading::packed;
}

[[noreturn]] void refuse_size(const StoredTensor& tensor, const WantedTensor& wanted,
                              bool is_packed, const Location& where) {
  where.fail(
      "it has {:.0f} elements, as [{}]{}, but the buffer has {} at this shape; make them agree",
      tensor.elements() * (is_packed ? 2 : 1), fmt::join(tensor.shape, ", "),
      is_packed ? " bytes of two" : "", wanted.elements);
}

Bits element_at(std::string_view data, unsigned bits, std::uint64_t index) {
  Bits element = 0;
  std::memcpy(&element, data.data() + index * bits / 8, std::max(bits / 8, 1U));
  return bits < 8 ? element >> (index % 2 * 4) & 0xF : element;
}

void set_element(std::string& data, unsigned bits, std::uint64_t index, Bits element) {
  if (bits < 8) {
    data[index / 2] = static_cast<char>(data[index / 2] | element << (index % 2 * 4));
  } else {
    std::memcpy(data.data() + index * bits / 8, &element, bits / 8);
  }
}

bool is_negative(Format format, Bits bits) {
  return format.encoding == Encoding::signed_integer && sign_extended(format, bits) < 0;
}

// Floats are rounded. Nothing where the value would change by more than that.
std::optional<Bits> converted(Format from, Format to, Bits bits) {
  if (!is_float(from) && !is_float(to)) {
    const Bits wide = is_negative(from, bits) ? sign_extended(from, bits) : bits;
    const Bits narrow = wide & low_mask(to.bits);
    const Bits back = is_negative(to, narrow) ? sign_extended(to, narrow) : narrow;
    if (back != wide || is_negative(from, bits) != is_negative(to, narrow)) return std::nullopt;
    return narrow;
  }
  const double value = decode(from, bits);
  if (std::isnan(value) && (to.encoding == Encoding::ieee || to.encoding == Encoding::nan_only))
    return low_mask(to.bits);
  if (std::isinf(value) && to.encoding == Encoding::ieee)
    return (largest_finite(to) + 1) | (value < 0 ? 1ULL << (to.bits - 1) : 0);
  if (!is_finite(value)) return std::nullopt;
  const Bits result = encode(to, value);
  const bool fits = is_float(to) ? std::abs(value) <= decode(to, largest_finite(to))
                                 : decode(to, result) == value;
  return fits ? std::optional(result) : std::nullopt;
}

}  // namespace

void require_match(const StoredTensor& tensor, const WantedTensor& wanted, const Location& where) {
  const bool is_packed = reading_of(tensor, wanted, where) == Reading::packed;
  const std::uint64_t items = is_packed ? bytes_for(wanted.type, wanted.elements) : wanted.elements;
  if (tensor.elements() != static_cast<double>(items))
    refuse_size(tensor, wanted, is_packed && !tensor.is_void, where);
  if (tensor.elements() * tensor.bits / 8 > most_tensor_bytes)
    where.fail("it is larger than the limit of 2 GiB; use a smaller shape");
}

std::string tensor_bytes(const StoredTensor& tensor, const WantedTensor& wanted,
                         const Location& where) {
  require_match(tensor, wanted, where);
  if (static_cast<double>(tensor.data.size()) != std::ceil(tensor.elements() * tensor.bits / 8))
    where.fail("the data's length does not match the header; save the file again");
  const Reading reading = reading_of(tensor, wanted, where);
  if (reading == Reading::as_it_is) return std::string(tensor.data);

  const auto uses_high_halves = [&] {
    return std::any_of(tensor.data.begin(), tensor.data.end(),
                       [](char byte) { return (byte & 0xF0) != 0; });
  };
  if (reading == Reading::packed) {
    // These are half as many elements, one in each byte.
    if (tensor.is_void && !tensor.data.empty() && !uses_high_halves())
      refuse_size(tensor, wanted, false, where);
    return std::string(tensor.data);
  }
  if (reading == Reading::one_per_byte && uses_high_halves())
    where.fail("it holds raw items of 8 bits, but the buffer is e2m1; make them agree");

  const Format to = format_of(wanted.type);
  const Format from = tensor.type ? format_of(*tensor.type) : to;
  std::string bytes(bytes_for(wanted.type, wanted.elements), '\0');
  for (std::uint64_t i = 0; i < wanted.elements; ++i) {
    const Bits stored = element_at(tensor.data, tensor.bits, i);
    const auto element = reading == Reading::converted ? converted(from, to, stored) : stored;
    if (!element) {
      where.fail("element {} is {} as {}, which {} cannot hold; use another type", i,
                 decode(from, stored), type_text(tensor), name_of(wanted.type));
    }
    set_element(bytes, to.bits, i, *element);
  }
  return bytes;
}

}  // namespace ksweep
