#include "results/import/safetensors.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <nlohmann/json.hpp>

#include "model/element_type.hpp"
#include "support/json.hpp"

// The file is the length of its header in 8 bytes, that header as JSON, and then the data.
namespace ksweep {
namespace {

constexpr std::size_t header_length_bytes = 8;

void read_safetensors_type(StoredTensor& tensor) {
  static const std::map<std::string, std::string> ours = {
      {"F8_E4M3", "e4m3"}, {"F8_E5M2", "e5m2"}, {"F4", "e2m1"}, {"BOOL", "u8"}};
  std::string name = tensor.type_word;
  std::transform(name.begin(), name.end(), name.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  tensor.type =
      enum_named<ElementType>(ours.contains(tensor.type_word) ? ours.at(tensor.type_word) : name);
  tensor.bits = tensor.type ? format_of(*tensor.type).bits : name.starts_with("f8_") ? 8 : 0;
}

}  // namespace

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > header_length_bytes && bytes[header_length_bytes] == '{';
}

std::map<std::string, StoredTensor> list_safetensors(std::string_view bytes,
                                                     const Location& where) {
  const auto damaged = [&] {
    where.fail("this is not a whole safetensors file; copy or save it again");
  };
  constexpr std::uint64_t most_header_bytes = 100'000'000;  // The format's own limit.
  if (!is_safetensors(bytes)) damaged();
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), header_length_bytes);
  bytes.remove_prefix(header_length_bytes);
  if (length > std::min(bytes.size(), most_header_bytes)) damaged();
  const std::string_view data = bytes.substr(length);
  std::map<std::string, StoredTensor> tensors;
  try {
    const auto header = SortedJson::parse(bytes.substr(0, length));
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      const auto [start, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
      if (start > end || end > data.size()) damaged();
      StoredTensor& tensor = tensors[name];
      entry.at("dtype").get_to(tensor.type_word);
      entry.at("shape").get_to(tensor.shape);
      tensor.data = data.substr(start, end - start);
      read_safetensors_type(tensor);
    }
  } catch (const SortedJson::exception&) {
    damaged();
  }
  return tensors;
}

}  // namespace ksweep
