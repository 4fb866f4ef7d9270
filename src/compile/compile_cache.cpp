#include "compile/compile_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "support/digest.hpp"
#include "support/error.hpp"
#include "support/process.hpp"

namespace ksweep {
namespace {

// A record is its checksum's line, then "error" and the message, or "built" and one line of facts.
std::string encode(const Build& build) {
  if (!build.module) return "error\n" + build.error;
  std::string line = fmt::format("built\n{} {:d} {}", build.module->digest,
                                 build.module->may_pin_l2, build.symbol);
  if (const auto& used = build.resources) {
    line += fmt::format(" {} {} {} {} {}", used->registers, used->spill_store_bytes,
                        used->spill_load_bytes, used->stack_bytes, used->static_shared_bytes);
  }
  return line;
}

std::string checksum_line(const std::string& key, std::string_view record) {
  return Digest().add(key).add(record).hex() + "\n";
}

// The time of modification stands for the last use: many file systems keep no time of access.
std::optional<std::string> read_and_touch(const fs::path& file) {
  auto contents = try_read_file(file);
  if (contents) utimensat(AT_FDCWD, file.c_str(), nullptr, 0);
  return contents;
}

std::uint64_t bytes_on_disk(std::uint64_t size) {
  constexpr std::uint64_t block = 4096;
  return (size + block - 1) / block * block;
}

}  // namespace

fs::path CompileCache::default_folder() {
  if (const auto chosen = environment_variable("KSWEEP_CACHE_DIR")) return *chosen;
  if (const auto caches = environment_variable("XDG_CACHE_HOME"))
    return fs::path(*caches) / "ksweep";
  if (const auto home = environment_variable("HOME")) return fs::path(*home) / ".cache" / "ksweep";
  return fs::temp_directory_path() / fmt::format("ksweep-cache-{}", getuid());
}

std::uint64_t CompileCache::default_cap_bytes() {
  const auto text = environment_variable("KSWEEP_CACHE_MIB");
  if (!text) return usual_cap_bytes;
  double mib = -1;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, mib).ptr != end || !(mib >= 0 && mib <= 1e9)) {
    throw InputError("KSWEEP_CACHE_MIB={}: give a number of MiB, such as 500", *text);
  }
  return static_cast<std::uint64_t>(mib * (1 << 20));
}

CompileCache::~CompileCache() {
  if (bytes_since_trim_ > 0) trim();
}

// Another process may add or remove files meanwhile, so no failure here is an error.
void CompileCache::trim() {
  bytes_since_trim_ = 0;
  std::vector<std::tuple<fs::file_time_type, std::uint64_t, fs::path>> files;
  std::error_code ended;
  for (fs::directory_iterator file(folder_, ended); file != end(file); file.increment(ended)) {
    const fs::path kind = file->path().extension();
    std::error_code gone;
    const std::uint64_t size = file->file_size(gone);
    if (gone || (kind != ".entry" && kind != ".module" && kind != ".tmp")) continue;
    files.emplace_back(file->last_write_time(gone), bytes_on_disk(size), file->path());
  }
  std::sort(files.rbegin(), files.rend());
  std::uint64_t total = 0;
  for (const auto& [used, bytes, file] : files) {
    total += bytes;
    if (total > cap_bytes_) unlink(file.c_str());
  }
}

void CompileCache::write_file(const std::string& name, std::string_view contents) {
  try {
    fs::create_directories(folder_);
    write_atomically(folder_ / name, contents, Durability::unsynced);
  } catch (const std::runtime_error& error) {
    write_failure_ = error.what();
    return;
  }
  bytes_since_trim_ += bytes_on_disk(contents.size());
  if (bytes_since_trim_ > cap_bytes_ / 8) trim();
}

std::shared_ptr<const Module> CompileCache::find_module(const std::string& digest,
                                                        bool may_pin_l2) {
  if (const auto known = modules_.find(digest); known != modules_.end()) return known->second;
  auto image = read_and_touch(folder_ / (digest + ".module"));
  if (!image || digest_of(*image) != digest) return nullptr;
  return modules_[digest] =
             std::make_shared<const Module>(Module{digest, std::move(*image), may_pin_l2});
}

std::optional<std::string> CompileCache::find_record(const std::string& key) const {
  const auto stored = read_and_touch(folder_ / (key + ".entry"));
  if (!stored) return std::nullopt;
  std::string record = stored->substr(stored->find('\n') + 1);
  if (!stored->starts_with(checksum_line(key, record))) return std::nullopt;
  return record;
}

std::optional<Build> CompileCache::find(const std::string& key) {
  const auto found = find_record(key);
  if (!found) return std::nullopt;
  const std::string& record = *found;
  const std::string body = record.substr(record.find('\n') + 1);
  if (record.starts_with("error")) return Build{.error = body};

  std::istringstream fields(body);
  std::string digest;
  bool may_pin_l2 = false;
  Build build;
  Resources used;
  fields >> digest >> may_pin_l2 >> build.symbol;
  if (fields >> used.registers >> used.spill_store_bytes >> used.spill_load_bytes >>
      used.stack_bytes >> used.static_shared_bytes) {
    build.resources = used;
  }
  const std::lock_guard lock(mutex_);
  build.module = find_module(digest, may_pin_l2);
  return build.module ? std::optional(build) : std::nullopt;
}

void CompileCache::store_record(const std::string& key, const std::string& record) {
  const std::lock_guard lock(mutex_);
  write_file(key + ".entry", checksum_line(key, record) + record);
}

void CompileCache::store(const std::string& key, const Build& build) {
  if (const auto& module = build.module) {
    const std::lock_guard lock(mutex_);
    if (modules_.try_emplace(module->digest, module).second)
      write_file(module->digest + ".module", module->image);
  }
  store_record(key, encode(build));
}

std::optional<std::string> CompileCache::write_failure() const {
  const std::lock_guard lock(mutex_);
  return write_failure_;
}

}  // namespace ksweep
