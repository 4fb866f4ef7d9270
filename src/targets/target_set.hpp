#pragma once

#include <deque>

#include "model/target.hpp"

namespace ksweep {

/// A kernel's target on each device that `--devices` names.
class TargetSet {
 public:
  /// `devices` is "all", numbers with commas, or empty for the first. The ledger is the first's.
  TargetSet(const Kernel& kernel, const TargetOptions& options, TimeLedger& ledger,
            const std::string& devices = "");

  Target& first() const { return *targets_.front(); }
  /// All but the first.
  const std::vector<DeviceSlot>& others() const { return others_; }

 private:
  std::deque<TimeLedger> ledgers_;
  std::vector<std::unique_ptr<Target>> targets_;
  std::vector<DeviceSlot> others_;
};

/// Nothing where the target runs without one. Throws MachineError where it needs one.
std::optional<std::size_t> visible_gpus(GpuUse use);

/// Nothing for "all" or an empty text. Throws InputError.
std::vector<std::size_t> device_numbers(const std::string& devices);

}  // namespace ksweep
