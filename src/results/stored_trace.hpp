#pragma once

#include "model/results.hpp"
#include "support/json.hpp"

namespace ksweep {

/// What the file of `ksweep trace` holds, with its rows grouped by kernel.
struct StoredTrace {
  struct Launches {
    std::string grid;
    std::string block;
    std::int64_t registers = 0;
    std::size_t count = 0;
    double total_us = 0;
    double share = 0;
    double p10_us = 0;
    double median_us = 0;
    double p90_us = 0;
  };

  struct Function {
    std::string name;
    std::string short_name{};
    std::vector<Launches> by_geometry{};
    std::size_t count = 0;
    double total_us = 0;
    double share = 0;
  };

  std::string program;
  std::vector<Function> kernels{};  ///< Most time first, like their geometries.
  double span_us = 0;               ///< These two are 0 in files that lack them.
  double busy_us = 0;

  /// How much of the span had no kernel running. Empty where that is not known.
  std::string idle_text() const;

  /// A heading, and a row for each of the first kernels, with its main geometries beneath it.
  std::vector<Strings> rows(std::size_t most_kernels) const;
  static constexpr std::string_view alignment = "rrrrrrrrrl";
};

bool is_trace(const Json& root);

/// Throws InputError.
StoredTrace read_stored_trace(const std::string& file, const Json& root);

}  // namespace ksweep
