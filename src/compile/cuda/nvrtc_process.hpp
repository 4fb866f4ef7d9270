#pragma once

#include "support/files.hpp"
#include "support/text.hpp"

// NVRTC takes a lock, so parallel builds need processes. Each is ksweep itself, given a folder.
namespace ksweep {

inline constexpr const char* nvrtc_command = "__nvrtc";

/// The process leaves this file in its folder, even after an error: paths, parted by zero bytes.
inline constexpr const char* nvrtc_opened_files = "opened";

struct NvrtcJob {
  std::string file;
  std::string text;
  Strings options;
  Strings entries;
  std::string library;  ///< The path of the NVRTC that the cache key names.

  void save(const fs::path& folder) const;
  static NvrtcJob load(const fs::path& folder);
};

struct NvrtcProduct {
  std::string cubin;
  std::string log;
  Strings symbols;
  bool may_pin_l2 = false;

  void save(const fs::path& folder) const;
  static NvrtcProduct load(const fs::path& folder);
};

/// Turns the folder's job into its product. On an error, prints the log and returns 1.
int run_nvrtc_process(const fs::path& folder);

}  // namespace ksweep
