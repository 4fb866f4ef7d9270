#pragma once

#include "worker/exact_buffers.hpp"
#include "worker/inspection.hpp"
#include "worker/loader.hpp"

namespace ksweep {

/// A program failed in a way that the worker cannot go on from.
class ProgramFailure : public std::runtime_error {
 public:
  ProgramFailure(std::size_t program_index, Outcome outcome)
      : std::runtime_error(outcome.detail),
        program_index(program_index),
        outcome(std::move(outcome)) {}

  std::size_t program_index;
  Outcome outcome;
};

inline Outcome far_stray_write() {
  return {Status::wrong, "wrote outside its buffers: far past their guard zones"};
}

/// Fills a buffer with random numbers or a sequence; any other with zeros.
Task fill_task(const BufferPlan& buffer, unsigned char* data, Bits seed);

/// Makes a shape's inputs and expected outputs, and judges programs by them.
class Verifier {
 public:
  /// A failure's program_index is as in ShapePlan::program.
  Verifier(Workspace& workspace, Loader& loader);

  /// Checks that would prove little.
  const Strings& warnings() const { return warnings_; }

  /// Queues all programs with their checks, and waits once. They are numbered from `first_index`.
  std::vector<Outcome> verify(std::span<const ProgramPlan> programs, std::size_t first_index = 0);

  /// The same, and times each launch on a cache that is readied as for a sample. A launcher gets no
  /// time, since its first call may set a library up.
  std::vector<Outcome> screen(std::span<const ProgramPlan> programs,
                              std::vector<std::optional<double>>& times);

  /// The same for one program, on a cold cache and marked for a profiler.
  Outcome launch_once(const ProgramPlan& program);

  /// Makes the inputs and the expected outputs again.
  void build_masters();

  /// Does so if a stray write has reached them, and says whether one had.
  bool mend_masters();

  /// Makes what the in-place buffers hold now their starting contents, and runs the reference on
  /// that. `build_masters` undoes it.
  void start_from_outputs();

 private:
  Inspection inspection_for(const ProgramPlan& program, Extent extent = {}) const;
  void fill_inputs();
  void run_trusted(std::size_t program_index, const ProgramPlan& program);
  void write_right_outputs();
  void run_reference();
  void require_sound_reference();
  void assess_expected_outputs();
  void try_neighbours();
  void ready_cache() const;

  struct Pass {
    std::size_t first_index = 0;
    bool checks_bulk_inputs = true;
    std::vector<std::optional<double>>* times = nullptr;
  };
  std::vector<Outcome> run_and_inspect(std::span<const ProgramPlan> programs, const Pass& pass);
  std::vector<Outcome> run_and_judge(std::span<const ProgramPlan> programs, Pass pass);

  Workspace* workspace_;
  Loader* loader_;
  Bits master_checksum_ = 0;
  Strings warnings_;
  std::optional<ExactBuffers> exact_;  // Kept, since a sanitizer makes allocating slow.
};

}  // namespace ksweep
