#include "device/host/machine.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ksweep {
namespace {

// The value on the first line that starts with `key`.
std::string value_in(const fs::path& file, std::string_view key) {
  for (const std::string& line : split(try_read_file(file).value_or(""), '\n')) {
    if (!line.starts_with(key)) continue;
    const std::string_view rest = trim(std::string_view(line).substr(key.size()));
    return std::string(trim(rest.substr(rest.starts_with(':') ? 1 : 0)));
  }
  return {};
}

// 0 when it is absent, or a word such as "max".
std::uint64_t number_in(const fs::path& file, std::string_view key = "") {
  return std::strtoull(value_in(file, key).c_str(), nullptr, 10);
}

}  // namespace

std::string cpu_name() {
  const std::string name = value_in("/proc/cpuinfo", "model name");
  return name.empty() ? "CPU" : name;
}

std::uint64_t last_level_cache_bytes() {
  std::uint64_t kibibytes = 0;
  for (int level = 0; level < 5; ++level) {
    kibibytes =
        std::max(kibibytes,
                 number_in(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", level)));
  }
  constexpr std::uint64_t assumed_when_hidden = 64 << 20;
  return kibibytes > 0 ? kibibytes << 10 : assumed_when_hidden;
}

std::uint64_t total_memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

std::uint64_t available_memory_bytes() {
  std::uint64_t available = number_in("/proc/meminfo", "MemAvailable") << 10;
  if (available == 0) available = total_memory_bytes();
  const fs::path root = "/sys/fs/cgroup";
  const fs::path own = root.string() + value_in("/proc/self/cgroup", "0:");
  for (fs::path group = own; group != root.parent_path(); group = group.parent_path()) {
    if (const std::uint64_t limit = number_in(group / "memory.max"); limit > 0) {
      const std::uint64_t used = number_in(group / "memory.stat", "anon ");
      available = std::min(available, limit - std::min(limit, used));
    }
  }
  return available;
}

}  // namespace ksweep
