#include "compile/elf_file.hpp"

#include <algorithm>

namespace ksweep {
namespace {

std::string_view name_at(std::string_view names, std::size_t offset) {
  names.remove_prefix(std::min(offset, names.size()));
  return names.substr(0, names.find('\0'));
}

}  // namespace

std::optional<ElfFile> ElfFile::read(std::string_view image) {
  ElfFile file{value_at<Elf64_Ehdr>(image, 0)};
  const Elf64_Ehdr& header = file.header;
  if (!image.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_shstrndx >= header.e_shnum || header.e_shoff > image.size() ||
      header.e_shnum * sizeof(Elf64_Shdr) > image.size() - header.e_shoff)
    return std::nullopt;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const auto section = value_at<Elf64_Shdr>(image, header.e_shoff + i * sizeof(Elf64_Shdr));
    file.sections.push_back(
        {section,
         {},
         image.substr(std::min<std::uint64_t>(section.sh_offset, image.size()), section.sh_size)});
  }
  for (Section& section : file.sections) {
    section.name = name_at(file.sections[header.e_shstrndx].bytes, section.header.sh_name);
    if (section.header.sh_type != SHT_SYMTAB || section.header.sh_link >= header.e_shnum) continue;
    for (std::size_t at = 0; at < section.bytes.size(); at += sizeof(Elf64_Sym)) {
      const auto symbol = value_at<Elf64_Sym>(section.bytes, at);
      file.symbols.push_back(
          {symbol, name_at(file.sections[section.header.sh_link].bytes, symbol.st_name)});
    }
  }
  return file;
}

std::string_view ElfFile::section_bytes(std::string_view name) const {
  for (const Section& section : sections) {
    if (section.name == name) return section.bytes;
  }
  return {};
}

}  // namespace ksweep
