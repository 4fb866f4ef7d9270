#include "compile/scoped_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compile/source_text.hpp"
#include "support/encoding.hpp"

namespace ksweep {

std::string define_line(std::string macro) {
  return "#define " + macro.replace(macro.find('='), 1, " ") + "\n";
}

std::optional<std::string> scoped_source(const Unit& unit, const fs::path& folder) {
  if (unit.file_macros.empty() && unit.constants.empty()) return std::nullopt;
  const std::string text = decode_text(try_read_file(unit.source.file).value_or(""));
  std::string defines;
  std::string undefines;
  for (const std::string& macro : unit.file_macros) {
    defines += define_line(macro);
    undefines += "#undef " + macro.substr(0, macro.find('=')) + "\n";
  }
  const auto line_at = [&](std::size_t at) {
    return fmt::format("#line {} {:?}\n", 1 + std::count(text.data(), text.data() + at, '\n'),
                       unit.source.file.filename().string());
  };
  std::string scoped;
  for (const std::string& constant : unit.constants)
    scoped += fmt::format("[[maybe_unused]] constexpr auto {};\n", constant);
  scoped += defines + line_at(0);
  std::size_t copied = 0;
  for (const Include& include : includes_in(text)) {
    if (include.end == 0) continue;
    // The text is compiled from another folder, so its neighbours need their whole paths.
    std::error_code missing;
    const bool is_neighbour = include.quoted && fs::is_regular_file(folder / include.name, missing);
    const std::string directive =
        is_neighbour ? fmt::format("#include \"{}\"", (folder / include.name).string())
                     : text.substr(include.begin, include.end - include.begin);
    scoped += text.substr(copied, include.begin - copied) + undefines + line_at(include.begin) +
              directive + "\n" + defines + line_at(include.end);
    copied = include.end;
  }
  return scoped + text.substr(copied) + "\n";
}

}  // namespace ksweep
