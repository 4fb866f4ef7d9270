#pragma once

#include "worker/workspace.hpp"

namespace ksweep {

/// The byte that fills a buffer's guard zones.
unsigned char guard_pattern(std::size_t buffer);

/// The checks that follow one program's run, and what their tallies mean. The checks also mend
/// the guard zones and inputs, so the next program starts clean without a wait.
class Inspection {
 public:
  enum class Depth { guards, guards_and_inputs, everything };

  /// `tolerances` as in ProgramPlan.
  Inspection(const Workspace& workspace, Depth depth,
             const std::vector<Tolerance>& tolerances = {});

  /// Task i writes tally i.
  const std::vector<Task>& tasks() const { return tasks_; }
  Outcome judge(std::span<const Tally> tallies) const;

 private:
  enum class Region { before, after, input, output };
  struct Check {
    Region region;
    const BufferPlan* buffer;
    Tolerance tolerance{};
  };

  void add(const Check& check, Task task);

  std::vector<Check> checks_;
  std::vector<Task> tasks_;
};

/// Compares `got` with `expected` element by element.
Task comparison(const BufferPlan& buffer, const Tolerance& tolerance, unsigned char* got,
                const unsigned char* expected);

/// Why a comparison's tally fails the tolerance; nothing when it passes.
std::optional<std::string> comparison_failure(const BufferPlan& buffer, const Tolerance& tolerance,
                                              const Tally& tally);

}  // namespace ksweep
