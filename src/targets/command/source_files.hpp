#pragma once

#include <map>

#include "support/process.hpp"

namespace ksweep {

/// The files that a kernel's commands name, as the user left them.
///
/// Commands also name their own products, such as a built program or a log. Those must not change
/// the digest, or no run could be resumed or merged with another. So when a command writes one, a
/// note in the cache folder keeps what it held before, for as long as nobody else changes it.
class SourceFiles {
 public:
  enum class Step { build, check, command };

  /// Notes which files a step writes, from its construction to its end.
  class Watch {
   public:
    Watch(SourceFiles& sources, Step step, const std::vector<const Command*>& naming);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

   private:
    SourceFiles* sources_;
    Step step_;
    std::map<fs::path, std::string> stamps_;
  };

  /// Of those that exist. From now on, all are watched.
  std::string digest(const std::vector<fs::path>& paths);

 private:
  struct File {
    std::string digest;  ///< Empty where it was absent.
    bool is_product = false;
    std::map<Step, int> writes_in_a_row{};
  };

  void note(const fs::path& path, Step step, bool was_written);

  std::map<fs::path, File> files_;
};

}  // namespace ksweep
