#include "compile/launcher_resources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compile/compiler_log.hpp"
#include "compile/elf_file.hpp"

namespace ksweep {
namespace {

// Follows relocations, as a linker does to find unused code. None if the function is not there.
std::vector<std::string_view> sections_reached(const ElfFile& file, std::string_view function) {
  std::vector<std::string_view> relocations(file.sections.size());
  for (const ElfFile::Section& section : file.sections) {
    if (section.header.sh_type == SHT_RELA && section.header.sh_info < relocations.size())
      relocations[section.header.sh_info] = section.bytes;
  }
  std::vector<std::size_t> pending;
  for (const ElfFile::Symbol& symbol : file.symbols) {
    if (symbol.name == function) pending.push_back(symbol.entry.st_shndx);
  }
  std::vector<bool> is_reached(file.sections.size());
  std::vector<std::string_view> names;
  while (!pending.empty()) {
    const std::size_t section = pending.back();
    pending.pop_back();
    if (section >= is_reached.size() || is_reached[section]) continue;
    is_reached[section] = true;
    names.push_back(file.sections[section].name);
    for (std::size_t at = 0; at < relocations[section].size(); at += sizeof(Elf64_Rela)) {
      const std::size_t symbol = ELF64_R_SYM(value_at<Elf64_Rela>(relocations[section], at).r_info);
      if (symbol < file.symbols.size()) pending.push_back(file.symbols[symbol].entry.st_shndx);
    }
  }
  return names;
}

// On the host, nvcc gives a kernel a function of the same name, which calls a stub. The two
// compilers may mangle the name differently, but the stub and its variables carry the device's.
bool is_launched(const std::string& kernel, const std::vector<std::string_view>& sections) {
  const std::string function = ".text." + kernel;
  const std::string stub = "__device_stub_" + kernel;
  const std::string mangled_stub = fmt::format("{}{}", stub.size(), stub);
  return std::any_of(sections.begin(), sections.end(), [&](std::string_view name) {
    return name == function || name.find(mangled_stub) != std::string_view::npos;
  });
}

}  // namespace

std::optional<Resources> launcher_resources(std::string_view object, std::string_view function,
                                            std::string_view log) {
  const auto file = ElfFile::read(object);
  const auto sections = file ? sections_reached(*file, function) : std::vector<std::string_view>();
  std::optional<Resources> most;
  for (const std::string& kernel : kernels_in_log(log)) {
    // Where the calls cannot be followed, every kernel of the file counts.
    const auto used = sections.empty() || is_launched(kernel, sections)
                          ? resources_in_log(log, kernel)
                          : std::nullopt;
    if (!used) continue;
    const Resources other = most.value_or(*used);
    most = used->spill_bytes() > other.spill_bytes() ? *used : other;
    most->registers = std::max(used->registers, other.registers);
    most->stack_bytes = std::max(used->stack_bytes, other.stack_bytes);
    most->static_shared_bytes = std::max(used->static_shared_bytes, other.static_shared_bytes);
  }
  return most;
}

}  // namespace ksweep
