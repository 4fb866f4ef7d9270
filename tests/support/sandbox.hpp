#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "config/json_file.hpp"
#include "support/process.hpp"

namespace ksweep::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// A file of the repository. Tests run from its root.
fs::path project_file(const fs::path& path);

bool has_gpu();
bool has_toolkit();

/// Waits up to a minute for the condition.
bool eventually(const std::function<bool()>& condition);

/// What the system's gzip makes of a file.
std::string gunzipped(const fs::path& file);

/// The bytes of a .npy file.
std::string npy_file(const std::string& type, const std::string& shape, const std::string& data);

/// Puts a value of a random kind in the place of a random one.
void replace_any_value(Json& json, std::mt19937& random);

struct Ran {
  int code = 0;
  std::string output;  ///< Standard output and standard error.
  Json results;        ///< Null when none were written.

  const Json& shape(std::size_t position = 0) const { return results.at("shapes").at(position); }

  /// Each variant's status, in order.
  Strings statuses(std::size_t at = 0) const;
  /// Of a comparison.
  Strings verdicts() const;
  std::string detail(std::size_t variant, std::size_t at = 0) const;
  double winning_us(std::size_t at = 0) const { return shape(at).at("winner").at("time_us"); }

  /// The variant with this value of a parameter.
  const Json& variant(const std::string& parameter, const Json& value, std::size_t at = 0) const;
};

/// A folder in which the real binary runs, with a compile cache of its own.
class Sandbox {
 public:
  fs::path path(const fs::path& name = "") const { return folder_.path() / name; }
  fs::path write(const fs::path& name, std::string_view contents) const;
  std::string read(const fs::path& name) const;

  /// From now on host sweeps run on the scripted device, where `spend` takes no real time. Call it
  /// before writing a kernel. `changes` are keys of the script (docs/development.md).
  void use_script(const Json& changes = Json::object()) const;
  bool is_scripted() const;

  Command command(Strings arguments) const;
  Ran ksweep(const Strings& arguments) const;

  /// `ksweep run SWEEP -o out.json FLAGS...`
  Ran run_file(const fs::path& sweep, const Strings& flags = {}) const;
  Ran run(const Json& sweep, const Strings& flags = {}) const;

  Strings environment;

 private:
  TemporaryFolder folder_;
};

/// Runs a test on several devices, from one kernel source. The GPU's run skips where there is none.
///
/// The source is written for one thread. `KERNEL` starts an entry, `GLOBAL_DATA` a variable of the
/// file, and `spend(us)` waits.
class OnTargets : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  bool is_cuda() const { return GetParam() == "cuda"; }

  /// A sweep of n = 64 whose reference is `reference` and whose one implementation, "mine", is
  /// `variant<MODE>` for MODE from 0 below `modes`. Each takes all buffers, then n.
  Json sweep_of(const std::string& source, const Json& buffers, int modes = 1) const;
  Json launch(const std::string& entry, const Json& arguments) const;

  Sandbox box;
};

/// A sweep that reads x and writes y, as `sweep_of` gives it for the host.
Json doubling_sweep(const Sandbox& box, int modes = 1);

Json& mine(Json& sweep);

}  // namespace ksweep::test

#define KSWEEP_ON_DEVICES(Suite, ...)                               \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(__VA_ARGS__), \
                           [](const auto& test) { return test.param; })

#define KSWEEP_ON_BOTH_TARGETS(Suite) KSWEEP_ON_DEVICES(Suite, "host", "cuda")

/// For tests whose outcome depends on times.
#define KSWEEP_ON_STEADY_CLOCKS(Suite) KSWEEP_ON_DEVICES(Suite, "scripted", "cuda")
