#pragma once

#include "model/certificate.hpp"
#include "worker/verifier.hpp"

namespace ksweep {

/// Launches programs many times on one shape's inputs, from the starting points that a wrong kernel
/// is likeliest to trip over, and checks every launch.
class Certifier {
 public:
  Certifier(Workspace& workspace, Loader& loader, Verifier& verifier)
      : workspace_(&workspace), loader_(&loader), verifier_(&verifier) {}

  /// It leaves the buffers at other addresses.
  std::vector<Certificate> certify(std::span<const ProgramPlan> programs);

 private:
  struct Tested {
    std::size_t index;
    LoadedProgram program;
    Certificate* certificate;
  };
  using Step = void (Certifier::*)(Tested&);

  struct Attempt {
    std::vector<Certificate> certificates;
    bool is_sound;  ///< False where a program may have been judged on another's damage.
  };

  Attempt try_all(std::span<const ProgramPlan> programs);
  void run_step(Step step, Tested& tested);
  void check_on_leftovers(Tested& tested);
  void check_repeatedly(Tested& tested);
  void check_launches(Tested& tested, std::size_t count);
  void check(Tested& tested, std::string_view name);
  void launch(Tested& tested, bool on_poison);
  void restore_all_but_outputs() const;
  void write_nearly_right_outputs() const;

  Workspace* workspace_;
  Loader* loader_;
  Verifier* verifier_;
  bool is_careful_ = true;  // Bulk inputs are checked after each program.
};

}  // namespace ksweep
