#include "cli/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/printable.hpp"
#include "support/process.hpp"

namespace ksweep {
namespace {

bool is_output_closed = false;

}  // namespace

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    is_output_closed |= stream == STDOUT_FILENO;
    // This takes the lowest free number. Unlike /dev/null, an unconnected socket fails every write,
    // also by way of /dev/stdout, so that no results vanish into it.
    socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  }
}

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) == 1 && environment_variable("TERM") != "dumb";
}

std::size_t terminal_width(std::FILE* stream) {
  winsize size = {};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void print_note(std::string_view text) { write_all(STDERR_FILENO, printable(text) + "\n"); }

void print_output(std::string_view text) {
  if (!is_output_closed) print_data(printable(text));
}

void print_data(std::string_view text) {
  if (is_output_closed) throw IoError("standard output is closed; name a file with -o");
  if (!write_all(STDOUT_FILENO, text) && errno != EPIPE) {
    throw IoError("cannot write to standard output: {}", errno_text());
  }
}

std::string format_table(const std::vector<Strings>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Strings& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string table;
  for (const Strings& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = single_line(row[i]);
      line += alignment[i] == 'r' ? fmt::format("{:>{}}  ", cell, widths[i])
                                  : fmt::format("{:<{}}  ", cell, widths[i]);
    }
    table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return table;
}

}  // namespace ksweep
