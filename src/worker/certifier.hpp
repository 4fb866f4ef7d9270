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
};

}  // namespace ksweep
