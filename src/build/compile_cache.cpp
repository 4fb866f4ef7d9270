#include "build/compile_cache.hpp"

#include <unistd.h>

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

}  // namespace

fs::path CompileCache::default_folder() {
  if (const auto chosen = environment_variable("KSWEEP_CACHE_DIR")) return *chosen;
  if (const auto caches = environment_variable("XDG_CACHE_HOME"))
    return fs::path(*caches) / "ksweep";
  if (const auto home = environment_variable("HOME")) return fs::path(*home) / ".cache" / "ksweep";
  return fs::temp_directory_path() / fmt::format("ksweep-cache-{}", getuid());
}

std::shared_ptr<const Module> CompileCache::find_module(const std::string& digest,
                                                        bool may_pin_l2) {
  if (const auto known = modules_.find(digest); known != modules_.end()) return known->second;
  auto image = try_read_file(folder_ / (digest + ".module"));
  if (!image || digest_of(*image) != digest) return nullptr;
  return modules_[digest] =
             std::make_shared<const Module>(Module{digest, std::move(*image), may_pin_l2});
}

std::optional<Build> CompileCache::find(const std::string& key) {
  const auto stored = try_read_file(folder_ / (key + ".entry"));
  if (!stored) return std::nullopt;
  const std::string record = stored->substr(stored->find('\n') + 1);
  if (!stored->starts_with(checksum_line(key, record))) return std::nullopt;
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

void CompileCache::store(const std::string& key, const Build& build) {
  const std::lock_guard lock(mutex_);
  try {
    fs::create_directories(folder_);
    if (build.module && !modules_.contains(build.module->digest)) {
      write_atomically(folder_ / (build.module->digest + ".module"), build.module->image,
                       Durability::unsynced);
      modules_[build.module->digest] = build.module;
    }
    const std::string record = encode(build);
    write_atomically(folder_ / (key + ".entry"), checksum_line(key, record) + record,
                     Durability::unsynced);
  } catch (const std::runtime_error& error) {
    write_failure_ = error.what();
  }
}

std::optional<std::string> CompileCache::write_failure() const {
  const std::lock_guard lock(mutex_);
  return write_failure_;
}

}  // namespace ksweep
