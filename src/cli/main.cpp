#include <cstring>

#include "cli/command_line.hpp"
#include "cli/helper_process.hpp"
#include "cli/terminal.hpp"
#include "support/signals.hpp"

int main(int argc, char** argv) {
  using ksweep::print_note;
  ksweep::reserve_standard_streams();
  try {
    const ksweep::Strings arguments(argv + 1, argv + argc);
    if (const auto code = ksweep::run_helper_process(arguments)) return *code;
    ksweep::install_signal_handlers();
    const ksweep::ExitCode code = ksweep::run_command_line(arguments);
    ksweep::throw_if_interrupted();
    return static_cast<int>(code);
  } catch (const ksweep::Interrupted& interruption) {
    print_note(fmt::format("ksweep: stopped: {}", strsignal(interruption.signal())));
    return 128 + interruption.signal();
  } catch (const ksweep::Error& error) {
    print_note(fmt::format("ksweep: error: {}", error.what()));
    return static_cast<int>(error.code());
  } catch (const std::exception& error) {
    print_note(fmt::format("ksweep: internal error: {}", error.what()));
    return static_cast<int>(ksweep::ExitCode::internal);
  }
}
