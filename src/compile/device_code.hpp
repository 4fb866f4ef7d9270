#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What a cubin, a fatbin or PTX says of itself, without a driver to load it.
namespace ksweep {

struct KernelSignature {
  std::vector<std::size_t> argument_sizes{};
  std::optional<std::int64_t> most_threads{};  ///< From its launch bounds.
};

/// The code for one architecture.
struct DeviceCode {
  int architecture = 0;      ///< Such as 90.
  bool is_specific = false;  ///< As sm_90a is: it runs on no other architecture.
  bool is_ptx = false;
  /// By symbol. None where the code is compressed.
  std::optional<std::map<std::string, KernelSignature>> kernels{};

  std::string architecture_name() const;
  bool runs_on(int device) const;
};

/// One item, or a fatbin's several. None for anything else.
std::vector<DeviceCode> read_device_code(std::string_view image);

/// Whether the code can keep lines in L2 against a flush.
bool has_eviction_policies(std::string_view ptx);

}  // namespace ksweep
