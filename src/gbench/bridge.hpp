#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

// Distributions ship Google Benchmark only as a shared library. So that ksweep starts where it is
// missing, all calls to it sit in a small module, which the binary carries and loads when needed.
namespace ksweep {

struct BridgeCase {
  std::string name;
  std::string label;

  /// Before each run. Returns the reason when the case cannot run.
  std::function<std::optional<std::string>()> prepare;
  /// Some times in µs, at most `count`. None after a failure, whose reason `prepare` then gives.
  std::function<std::vector<double>(std::size_t count)> sample;
  std::optional<double> bytes{};
};

struct BridgeJob {
  std::vector<std::string> flags;
  std::vector<std::pair<std::string, std::string>> context;
  std::vector<BridgeCase> cases;
};

/// The number of cases that matched the filter; -1 for a flag that the library does not know.
using BridgeEntry = long(const BridgeJob&);

/// Loads the module and calls it. Throws MachineError without Google Benchmark.
long run_google_benchmark(const BridgeJob& job);

}  // namespace ksweep
