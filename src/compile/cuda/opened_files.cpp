#include "compile/cuda/opened_files.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <mutex>
#include <set>

#include "support/encoding.hpp"

namespace ksweep {
namespace {

std::mutex opened_mutex;
std::set<std::string> opened_paths;

bool starts_with_mark(std::FILE* file) {
  const std::string start = read_part(fileno(file), 0, 3);
  return start == "\xEF\xBB\xBF" || start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
}

std::FILE* open_and_note(const char* path, const char* mode) {
  const std::string_view name = path;
  if (mode[0] != 'r' || name.starts_with("/proc/") || name.starts_with("/sys/"))
    return std::fopen(path, mode);
  {
    const std::lock_guard lock(opened_mutex);
    opened_paths.emplace(name);
  }
  std::FILE* file = std::fopen(path, mode);
  if (file == nullptr || !starts_with_mark(file)) return file;
  std::fclose(file);
  const Descriptor text = memory_file(decode_text(try_read_file(path).value_or("")));
  lseek(text.get(), 0, SEEK_SET);
  return fdopen(dup(text.get()), mode);
}

// The library's import table may have been made read-only.
bool redirect(std::uintptr_t slot) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  // NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers.
  if (mprotect(reinterpret_cast<void*>(slot / page * page), page, PROT_READ | PROT_WRITE) != 0)
    return false;
  *reinterpret_cast<decltype(&open_and_note)*>(slot) = open_and_note;
  // NOLINTEND(performance-no-int-to-ptr)
  return true;
}

}  // namespace

bool watch_opened_files(const SharedLibrary& library) {
  link_map* map = nullptr;
  if (dlinfo(library.handle(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return false;
  std::map<std::int64_t, std::uintptr_t> tags;
  for (const Elf64_Dyn* tag = map->l_ld; tag->d_tag != DT_NULL; ++tag)
    tags[tag->d_tag] = tag->d_un.d_ptr;
  // Some loaders have added the library's address already.
  const auto table = [&](std::int64_t tag) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const void*>(tags[tag] + (tags[tag] < map->l_addr ? map->l_addr : 0));
  };
  const auto* symbols = static_cast<const Elf64_Sym*>(table(DT_SYMTAB));
  const auto* names = static_cast<const char*>(table(DT_STRTAB));
  bool is_watched = false;
  for (const auto& [start, bytes] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
    const auto* imports = static_cast<const Elf64_Rela*>(table(start));
    for (std::size_t i = 0; i < tags[bytes] / sizeof(Elf64_Rela); ++i) {
      const auto symbol = ELF64_R_SYM(imports[i].r_info);
      if (symbol == 0) continue;
      const std::string_view name = names + symbols[symbol].st_name;
      if (name != "fopen" && name != "fopen64") continue;
      if (!redirect(map->l_addr + imports[i].r_offset)) return false;
      is_watched = true;
    }
  }
  return is_watched;
}

Strings opened_files() {
  const std::lock_guard lock(opened_mutex);
  return {opened_paths.begin(), opened_paths.end()};
}

}  // namespace ksweep
