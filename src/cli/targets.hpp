#pragma once

#include <deque>

#include "cli/device_flags.hpp"
#include "tune/run_sweep.hpp"

namespace ksweep {

/// A sweep's target on each device that `--devices` names, with one compile cache.
class Targets {
 public:
  /// `devices` is "all", numbers with commas, or empty for the first. The ledger is the first's.
  Targets(const Sweep& sweep, const DeviceOptions& options, TimeLedger& ledger,
          const std::string& devices = "");

  Target& first() const { return *targets_.front(); }
  /// All but the first.
  const std::vector<Lane>& others() const { return others_; }

 private:
  CompileCache cache_{CompileCache::default_folder(), CompileCache::default_cap_bytes()};
  std::deque<TimeLedger> ledgers_;
  std::vector<std::unique_ptr<Target>> targets_;
  std::vector<Lane> others_;
};

/// Nothing for "all" or an empty text. Throws InputError.
std::vector<std::size_t> device_numbers(const std::string& devices);

}  // namespace ksweep
