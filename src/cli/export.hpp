#pragma once

#include <array>

#include "support/enum_names.hpp"
#include "support/error.hpp"

namespace ksweep {

enum class ExportFormat { table, cpp, python, vllm, sglang, wisdom, gbench, t4, csv };

template <>
struct EnumNames<ExportFormat> {
  static constexpr std::array names = {"table",  "cpp",    "python", "vllm", "sglang",
                                       "wisdom", "gbench", "t4",     "csv"};
};

/// The flags of `ksweep export`, as given.
struct ExportFlags {
  Strings results;
  std::string format;
  std::string output;
  double max_regret = 0.02;
  std::size_t max_variants = 0;
  std::string keep;
  std::string space;
  Strings keys;
  bool strict = false;
  bool allow_mixed = false;
};

ExitCode export_table(const ExportFlags& flags);

}  // namespace ksweep
