#pragma once

#include "worker/workspace.hpp"

namespace ksweep {

/// How much of the buffers an inspection looks at.
struct Extent {
  enum class Outputs {
    none,
    written,  ///< A few places, only for whether they were written.
    spots,    ///< A few places.
    all,
  };

  std::uint64_t guards = guard_bytes;
  bool inputs = true;
  bool bulk_inputs = true;  ///< Those too for which `is_bulk_input` holds.
  Outputs outputs = Outputs::all;
  std::size_t turn = 0;  ///< Each turn looks at other places.
};

/// A large input of values, such as weights. Checking it can cost far more than a launch that reads
/// a part, and a change to it cannot make the next program crash. So it is checked once for many.
bool is_bulk_input(const BufferPlan& buffer);

/// The checks that follow one program's run, and what their tallies mean. The checks also mend
/// the guard zones and inputs, so the next program starts clean without a wait.
class Inspection {
 public:
  /// `tolerances` as in ProgramPlan. Without a reference, no output is looked at.
  Inspection(const Workspace& workspace, const BufferSet& set, Extent extent,
             const std::vector<Tolerance>& tolerances = {});

  /// No inspection of the workspace takes more tallies.
  static std::size_t most_tallies(const Workspace& workspace) {
    return 4 * workspace.buffers().size();
  }

  /// Queues the checks, which add to the tallies.
  void run(Tally* tallies) const;
  Outcome judge(std::span<const Tally> tallies) const;

  /// Both, with a wait between them.
  Outcome run_and_judge() const;

  /// The same for the guard zones and the inputs alone.
  Outcome judge_stray_writes(std::span<const Tally> tallies) const;

 private:
  enum class Region { before, after, input, output, rows };
  struct Check {
    Region region;
    const BufferPlan* buffer;
    Tolerance tolerance{};
  };

  void add(const Check& check, Task task);
  void add_output(std::size_t buffer, const Tolerance& tolerance);
  std::optional<std::string> fault(const Check& check, const Tally& tally) const;
  Outcome outcome(std::span<const Tally> tallies, bool with_outputs) const;

  const Workspace* workspace_;
  BufferSet set_;
  Extent extent_;
  std::vector<Check> checks_;
  std::vector<Task> tasks_;
};

/// Checks and mends the live inputs and guard zones. Waits for the device.
Outcome find_damaged_inputs(const Workspace& workspace);

/// Compares `got` with `expected` element by element.
Task comparison(const BufferPlan& buffer, const Tolerance& tolerance, unsigned char* got,
                const unsigned char* expected);

/// Why a comparison's tally fails the tolerance; nothing when it passes.
std::optional<std::string> comparison_failure(const BufferPlan& buffer, const Tolerance& tolerance,
                                              const Tally& tally);

}  // namespace ksweep
