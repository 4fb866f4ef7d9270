#include "cli/bundled_sweeps.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/process.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

fs::path bundled_folder() {
  std::error_code missing;
  const fs::path prefix = fs::read_symlink(own_executable, missing).parent_path().parent_path();
  const fs::path installed = prefix / "share/ksweep/sweeps";
  return fs::is_directory(installed, missing) ? installed : prefix / "sweeps";
}

}  // namespace

Strings bundled_sweeps() {
  Strings names;
  std::error_code missing;
  for (const auto& file : fs::directory_iterator(bundled_folder(), missing)) {
    if (file.path().extension() == ".json") names.push_back(file.path().stem());
  }
  std::sort(names.begin(), names.end());
  return names;
}

fs::path find_sweep(const std::string& given) {
  std::error_code missing;
  const bool is_file = fs::exists(given, missing) && !fs::is_directory(given, missing);
  if (is_file || !is_identifier(given)) return given;
  const Strings names = bundled_sweeps();
  if (names.empty()) return given;
  if (std::find(names.begin(), names.end(), given) != names.end())
    return bundled_folder() / (given + ".json");
  throw InputError("{}: there is no such file, and no such bundled sweep; {}", given,
                   suggest(given, names));
}

}  // namespace ksweep
