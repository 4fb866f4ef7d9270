#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "compile/unit.hpp"

namespace ksweep {

/// Builds on disk, by key. Files are checksummed and renamed into place, so processes can share
/// the folder and a damaged file is a miss. Past the cap, the least recently used files go.
/// Safe to call from many threads.
class CompileCache {
 public:
  /// KSWEEP_CACHE_DIR, else "ksweep" under XDG_CACHE_HOME or ~/.cache.
  static fs::path default_folder();

  /// KSWEEP_CACHE_MIB, else 2 GiB. Throws InputError.
  static std::uint64_t default_cap_bytes();

  explicit CompileCache(const fs::path& folder, std::uint64_t cap_bytes = usual_cap_bytes)
      : folder_(folder / "builds"), cap_bytes_(cap_bytes) {}
  CompileCache(const CompileCache&) = delete;
  CompileCache& operator=(const CompileCache&) = delete;
  ~CompileCache();

  fs::path root() const { return folder_.parent_path(); }

  std::optional<Build> find(const std::string& key);

  /// A cache that cannot be written costs only time: see `write_failure`.
  void store(const std::string& key, const Build& build);
  std::optional<std::string> write_failure() const;

  /// Any other text that was costly to come by, such as a sanitizer's verdict on a build.
  std::optional<std::string> find_record(const std::string& key) const;
  void store_record(const std::string& key, const std::string& record);

 private:
  static constexpr std::uint64_t usual_cap_bytes = 2ULL << 30;

  void write_file(const std::string& name, std::string_view contents);
  void trim();
  std::shared_ptr<const Module> find_module(const std::string& digest, bool may_pin_l2);

  fs::path folder_;
  std::uint64_t cap_bytes_;
  std::uint64_t bytes_since_trim_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Module>>
      modules_;  // Read or written by this process.
  std::optional<std::string> write_failure_;
};

}  // namespace ksweep
