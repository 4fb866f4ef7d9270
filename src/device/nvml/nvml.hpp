#pragma once

#include <optional>

#include "device/monitor.hpp"
#include "support/shared_library.hpp"

namespace ksweep {

inline constexpr const char* nvml_library = "libnvidia-ml.so.1";

/// One GPU through NVML. That comes with the driver but its header does not, so the few calls are
/// made by name. One process on the GPU is taken to be ksweep's worker.
class Nvml {
 public:
  /// Throws MachineError when NVML is missing or does not know the GPU.
  explicit Nvml(const std::string& bus_id, const std::string& library = nvml_library);

  /// Counting processes is slow, so the last count is repeated unless `recount` is set.
  GpuReading read(bool recount);

 private:
  using Pids = std::vector<unsigned>;

  struct Users {
    unsigned others = 0;
    unsigned graphics = 0;
  };

  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const;
  std::optional<Pids> processes(const char* query) const;
  std::optional<Users> count_users() const;

  SharedLibrary library_;
  void* device_ = nullptr;
  unsigned top_sm_mhz_ = 0;
  bool is_partitioned_ = false;
  std::optional<Users> users_;
};

}  // namespace ksweep
