#pragma once

#include "worker/client/session.hpp"

// A GPU's ceilings, from kernels of ksweep's own.
namespace ksweep {

class CeilingProbes {
 public:
  /// Requests the probes' build.
  CeilingProbes(Builder& builder, Session& session);

  static BuildTicket request(Builder& builder);

  /// Takes the place of the session's shapes. Throws MachineError when the probes cannot run.
  Ceilings measure();

  /// Reads a counter of the empty kernel. Returns why that failed, or nothing.
  std::string try_counters();

 private:
  ProgramPlan plan(const std::string& probe, std::int64_t blocks, std::int64_t count);
  void make_room(std::uint64_t bytes);

  Session* session_;
  BuildTicket ticket_;
};

/// Where a device's ceilings are kept. Another driver or other probes give another file.
fs::path ceilings_file(const fs::path& cache_folder, const DeviceInfo& device, Timer timer);

/// Nothing for a missing or damaged file.
std::optional<Ceilings> load_ceilings(const fs::path& file);

/// A file that cannot be written costs only time.
void store_ceilings(const fs::path& file, const Ceilings& ceilings);

}  // namespace ksweep
