#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "build/unit.hpp"

namespace ksweep {

/// Builds on disk, by key. Files are checksummed and renamed into place, so processes can share
/// the folder and a damaged file is a miss. Safe to call from many threads.
class CompileCache {
 public:
  /// KSWEEP_CACHE_DIR, else "ksweep" under XDG_CACHE_HOME or ~/.cache.
  static fs::path default_folder();

  explicit CompileCache(const fs::path& folder) : folder_(folder / "builds") {}

  std::optional<Build> find(const std::string& key);

  /// A cache that cannot be written costs only time: see `write_failure`.
  void store(const std::string& key, const Build& build);
  std::optional<std::string> write_failure() const;

 private:
  std::shared_ptr<const Module> find_module(const std::string& digest, bool may_pin_l2);

  fs::path folder_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Module>> modules_;  // Known to be whole on disk.
  std::optional<std::string> write_failure_;
};

}  // namespace ksweep
