#pragma once

#include "compile/manifests.hpp"
#include "compile/parameter_passing.hpp"

namespace ksweep {

/// What is known of sources before they are built: their files, their keys in the cache, and the
/// names that they use. Each answer holds for as long as the index lives. For one thread at a time.
class SourceIndex {
 public:
  SourceIndex(const Compiler& compiler, CompileCache& cache, Manifests& manifests);

  const SourceScan& scan(const Source& source) { return known(source).scan; }
  const ScannedUnit& scanned(const Unit& unit);

  /// Adds to the unit those parameters that its code reads. Says for each whether it does.
  std::vector<bool> pass(const std::vector<LooseParameter>& parameters, Unit& unit);

 private:
  struct KnownSource {
    SourceScan scan;
    std::optional<SourceScan> with_system{};
    std::map<std::string, Mentions> mentions{};
    std::map<std::string, ScannedUnit> units{};  // These two by their definitions.
    std::map<std::string, std::optional<SourceScan>> listed{};
    std::map<std::pair<const SourceScan*, std::string>, Mentions> listed_mentions{};
  };

  KnownSource& known(const Source& source);
  SourceScanner& scanner_for(const Source& source);
  const Mentions& mentions_in_text(KnownSource& known, const Source& source,
                                   const LooseParameter& parameter);
  Mentions mentions_in_listed(KnownSource& known, const Unit& unit, const std::string& name);
  std::shared_ptr<const Dependencies> headers_read(const ScannedUnit& unit);

  const Compiler* compiler_;
  CompileCache* cache_;
  Manifests* manifests_;
  std::string identity_;
  std::map<const SystemHeaders*, SourceScanner> scanners_;
  std::unordered_map<std::string, KnownSource> sources_;
};

/// Makes the file whose age tells `Manifests::record` when a compiler's run began.
fs::path mark_start(const fs::path& scratch);

}  // namespace ksweep
