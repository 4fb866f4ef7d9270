#include "compile/manifests.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "support/digest.hpp"

namespace ksweep {
namespace {

// A unit has several, since a failed run lists no libraries and a header may include others anew.
constexpr std::size_t most_lists_per_unit = 4;

constexpr off_t most_bytes_hashed = 16 << 20;

using FileFacts = struct stat;

std::optional<FileFacts> file_facts(const std::string& path) {
  FileFacts facts = {};
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return std::nullopt;
  return facts;
}

std::int64_t nanoseconds(const timespec& time) {
  return time.tv_sec * 1'000'000'000LL + time.tv_nsec;
}

// Hashing the system's files and large libraries would take longer than many a build. Packages
// keep their files' times, so machines with the same ones can share a cache.
std::string fingerprint(const std::string& path) {
  const auto facts = file_facts(path);
  if (!facts) return "absent";
  std::string stamp = fmt::format("{} {}", facts->st_size, nanoseconds(facts->st_mtim));
  for (const char* folder :
       {"/usr/include/", "/usr/lib/", "/usr/lib64/", "/usr/bin/", "/lib/", "/lib64/"}) {
    if (path.starts_with(folder)) return stamp;
  }
  if (facts->st_size > most_bytes_hashed)
    return fmt::format("{} {}", stamp, nanoseconds(facts->st_ctim));
  return digest_of(try_read_file(path).value_or(""));
}

// How an #include may have spelt it. Outside the known folders, any short tail of its path will do.
Strings spellings_of(const std::string& header, const Strings& folders) {
  Strings names;
  for (const std::string& folder : folders) {
    if (header.starts_with(folder)) names.push_back(header.substr(folder.size()));
  }
  if (!names.empty()) return names;
  for (auto at = header.rfind('/'); at != std::string::npos && at > 0 && names.size() < 4;
       at = header.rfind('/', at - 1))
    names.push_back(header.substr(at + 1));
  return names;
}

std::string state_of(const Dependencies& files, const ScannedUnit& unit) {
  const fs::path& base = unit.unit.source.folder;
  Strings folders;
  for (const auto* list : {&unit.scan->user_folders, &unit.scan->system_folders}) {
    for (const fs::path& folder : *list)
      folders.push_back(fs::absolute(folder / ".").parent_path().string() + "/");
  }
  Digest state;
  std::set<std::string> names;
  for (const std::string& header : files.headers) {
    const std::string path =
        header.starts_with('/') ? header : fs::absolute(base / header).string();
    state.add(header).add(fingerprint(path));
    for (std::string& name : spellings_of(path, folders)) names.insert(std::move(name));
  }
  for (const std::string& file : files.others) state.add(file).add(fingerprint(base / file));
  for (const std::string& name : names) {
    for (std::size_t i = 0; i < folders.size(); ++i) {
      if (file_facts(folders[i] + name)) state.add(name).add(std::to_string(i));
    }
  }
  return state.hex();
}

// The scan's digest covers its files wherever the checkout is.
Dependencies beyond_scan(const Dependencies& read, const ScannedUnit& unit) {
  const auto identity = [](const std::string& path) {
    const auto facts = file_facts(path);
    return facts ? std::pair(facts->st_dev, facts->st_ino) : std::pair<dev_t, ino_t>();
  };
  std::set<std::pair<dev_t, ino_t>> scanned;
  for (const auto& file : unit.scan->user_files) scanned.insert(identity(file.first));
  const auto kept = [&](const Strings& files, const Strings& more) {
    std::set<std::string> paths(more.begin(), more.end());
    for (const std::string& file : files) {
      // A build that is tied to its place keeps them all, since a link may come to point elsewhere.
      if (!unit.scan->is_exact() || !scanned.contains(identity(unit.unit.source.folder / file)))
        paths.insert(file);
    }
    paths.erase("");
    return Strings(paths.begin(), paths.end());
  };
  return {kept(read.headers, {}), kept(read.others, unit.scan->watched)};
}

// Each path has a letter for its kind before it, and a zero byte after.
std::string encode_list(const Dependencies& files) {
  std::string text;
  for (const std::string& header : files.headers) text += "h" + header + '\0';
  for (const std::string& file : files.others) text += "o" + file + '\0';
  return text;
}

Dependencies decode_list(std::string_view text) {
  Dependencies files;
  for (const std::string& item : split(text, '\0')) {
    if (!item.empty()) (item[0] == 'h' ? files.headers : files.others).push_back(item.substr(1));
  }
  return files;
}

}  // namespace

Strings Manifests::lists_of(const std::string& unit_key) const {
  const auto record = cache_->find_record(unit_key);
  return record ? split(*record, ' ') : Strings();
}

std::vector<Manifests::Match> Manifests::find(const ScannedUnit& unit) {
  const std::lock_guard lock(mutex_);
  const auto [matches, is_new_unit] = by_unit_.try_emplace({unit.scan, unit.key});
  for (const std::string& list : is_new_unit ? lists_of(unit.key) : Strings()) {
    Match& match = by_list_[{unit.scan, list}];
    if (const auto text = match.files ? std::nullopt : cache_->find_record(list)) {
      match.files = std::make_shared<const Dependencies>(decode_list(*text));
      match.state = state_of(*match.files, unit);
    }
    if (match.files) matches->second.push_back(match);
  }
  return matches->second;
}

std::optional<Manifests::Match> Manifests::record(const ScannedUnit& unit, const Dependencies& read,
                                                  const fs::path& marker) {
  const auto files = std::make_shared<const Dependencies>(beyond_scan(read, unit));
  const std::string state = state_of(*files, unit);
  const auto began = file_facts(marker);
  if (!began) return std::nullopt;
  // A time in the future comes from another clock, and says nothing of this run.
  timespec now = {};
  clock_gettime(CLOCK_REALTIME, &now);
  for (const Strings* list : {&files->headers, &files->others}) {
    for (const std::string& file : *list) {
      const auto facts = file_facts(unit.unit.source.folder / file);
      const std::int64_t changed = facts ? nanoseconds(facts->st_ctim) : 0;
      if (changed > nanoseconds(began->st_ctim) && changed <= nanoseconds(now)) return std::nullopt;
    }
  }
  const std::string text = encode_list(*files);
  const std::string list = digest_of(text);
  const std::lock_guard lock(mutex_);
  if (!cache_->find_record(list)) cache_->store_record(list, text);
  if (Strings lists = lists_of(unit.key); !contains(lists, list)) {
    lists.insert(lists.begin(), list);
    lists.resize(std::min(lists.size(), most_lists_per_unit));
    cache_->store_record(unit.key, join(lists, " "));
  }
  return Match{state, files};
}

}  // namespace ksweep
