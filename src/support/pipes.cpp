#include "support/pipes.hpp"

#include <sys/stat.h>

#include <map>
#include <mutex>

namespace ksweep {

bool is_descriptor_path(const fs::path& path) {
  const fs::path folder = path.parent_path();
  return path == "/dev/stdin" || folder == "/dev/fd" ||
         (folder.native().starts_with("/proc/") && folder.filename() == "fd");
}

fs::path folder_of(const fs::path& file) {
  return is_descriptor_path(file) ? fs::path() : file.parent_path();
}

std::optional<std::string> remembering_pipes(
    const fs::path& path, const std::function<std::optional<std::string>()>& read) {
  struct stat facts = {};
  if (stat(path.c_str(), &facts) != 0 || !S_ISFIFO(facts.st_mode)) return read();
  static std::mutex mutex;
  static std::map<std::pair<dev_t, ino_t>, std::optional<std::string>> kept;
  const std::lock_guard lock(mutex);
  auto& contents = kept[{facts.st_dev, facts.st_ino}];
  if (!contents) contents = read();
  return contents;
}

}  // namespace ksweep
