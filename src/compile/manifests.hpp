#pragma once

#include "compile/compile_cache.hpp"
#include "compile/source_scan.hpp"

namespace ksweep {

/// A unit as the cache knows it before any compiler has run.
struct ScannedUnit {
  Unit unit;
  const SourceScan* scan = nullptr;
  std::string key{};
};

/// Remembers which files a compiler read for each unit, beyond those of its scan. A build is kept
/// under their *state*, a digest that changes when one of them does, or when a new file would be
/// found in its place. Safe to call from many threads.
class Manifests {
 public:
  struct Match {
    std::string state;
    std::shared_ptr<const Dependencies> files;
  };

  explicit Manifests(CompileCache& cache) : cache_(&cache) {}

  /// The lists that are known for the unit, with the states that this process first saw.
  std::vector<Match> find(const ScannedUnit& unit);

  /// Adds the list of a run that began when `marker` was made. None if a file has changed since.
  std::optional<Match> record(const ScannedUnit& unit, const Dependencies& read,
                              const fs::path& marker);

 private:
  Strings lists_of(const std::string& unit_key) const;

  CompileCache* cache_;
  std::mutex mutex_;
  std::map<std::pair<const SourceScan*, std::string>, std::vector<Match>> by_unit_;
  std::map<std::pair<const SourceScan*, std::string>, Match> by_list_;
};

}  // namespace ksweep
