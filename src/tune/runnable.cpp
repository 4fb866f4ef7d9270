#include "tune/runnable.hpp"

#include <algorithm>

#include "model/plan_buffers.hpp"
#include "space/space.hpp"

namespace ksweep {

void check_runnable(const Sweep& sweep, const TuneOptions& options) {
  const Kernel& kernel = sweep.kernel;
  const std::uint64_t per_shape =
      std::min<std::uint64_t>(Space(kernel).listable(),
                              options.budget.value_or(options.searches() ? 1 : most_combinations));
  if (per_shape * sweep.shapes.size() > most_listed_variants) {
    throw InputError(
        "{}: {} at {} are past the limit of {} in one sweep; try a part with --budget, or list "
        "fewer values in \"parameters\" or \"shapes\"",
        sweep.file.string(), count_of(per_shape, "variant"), count_of(sweep.shapes.size(), "shape"),
        most_listed_variants);
  }
  if (!options.verify) return;
  if (kernel.runs_commands()) {
    for (const Implementation& one : kernel.implementations) {
      if (one.command.check.empty())
        one.program.where.fail(
            "there is no \"check\", so a wrong variant could win; add one, or pass --no-verify");
    }
    return;
  }
  if (!kernel.reference && !has_expected(kernel)) {
    kernel.where.fail(
        "there is no \"reference\", so a wrong variant could win; add one, give the outputs "
        "\"expected\", or pass --no-verify");
  }
  if (std::none_of(kernel.buffers.begin(), kernel.buffers.end(),
                   [](const Buffer& buffer) { return is_checked_output(buffer.role); })) {
    kernel.where.fail(
        "none of the \"buffers\" has the role \"out\" or \"inout\", so nothing can be verified; "
        "mark the outputs, or pass --no-verify");
  }
}

}  // namespace ksweep
