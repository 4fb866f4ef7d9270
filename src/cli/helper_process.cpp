#include "cli/helper_process.hpp"

#include <sys/prctl.h>

#include "cli/terminal.hpp"
#include "compile/cuda/nvrtc_process.hpp"
#include "targets/command/supervisor.hpp"
#include "worker/protocol.hpp"
#include "worker/serve.hpp"

namespace ksweep {

std::optional<int> run_helper_process(const Strings& arguments) {
  try {
    if (arguments.size() == 2 && arguments[0] == nvrtc_command) {
      prctl(PR_SET_NAME, "ksweep-compile");
      return run_nvrtc_process(arguments[1]);
    }
    if (arguments.size() > 1 && arguments[0] == supervisor_command) {
      prctl(PR_SET_NAME, "ksweep-command");
      return supervise({arguments.begin() + 1, arguments.end()});
    }
    if (arguments.size() == 3 && arguments[0] == worker_command) {
      prctl(PR_SET_NAME, "ksweep-worker");
      serve(enum_named<DeviceKind>(arguments[1]).value(), enum_named<Timer>(arguments[2]).value());
    }
  } catch (const std::exception& error) {
    print_note(error.what());
    return static_cast<int>(ExitCode::internal);
  }
  return std::nullopt;
}

}  // namespace ksweep
