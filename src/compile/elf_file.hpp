#pragma once

#include <elf.h>

#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace ksweep {

/// The value that lies at an offset, or zeros where the bytes end before it does.
template <typename Value>
Value value_at(std::string_view bytes, std::uint64_t offset) {
  Value value{};
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

/// A view of a 64-bit object file or cubin.
struct ElfFile {
  struct Section {
    Elf64_Shdr header;
    std::string_view name;
    std::string_view bytes;
  };
  struct Symbol {
    Elf64_Sym entry;
    std::string_view name;
  };

  /// None for anything else, and for a file that is cut short.
  static std::optional<ElfFile> read(std::string_view image);

  /// Empty when there is no such section.
  std::string_view section_bytes(std::string_view name) const;

  Elf64_Ehdr header;
  std::vector<Section> sections{};
  std::vector<Symbol> symbols{};
};

}  // namespace ksweep
