#include "support/stand_ins.hpp"

namespace ksweep::test {

fs::path build_stand_in(const Sandbox& box, const std::string& name, const fs::path& file,
                        const fs::path& importer) {
  constexpr std::string_view import = "  KSWEEP_IMPORT(";
  std::string idle;
  for (const std::string& line : split(try_read_file(importer).value_or(""), '\n')) {
    if (!line.starts_with(import)) continue;
    for (const char* version : {"", "_v2"}) {
      idle += fmt::format("extern \"C\" __attribute__((weak)) int {}{}() {{ return 0; }}\n",
                          line.substr(import.size(), line.find(')') - import.size()), version);
    }
  }
  fs::create_directories(box.path(file).parent_path());
  const CommandResult built =
      run_command({{"c++", "-shared", "-fPIC", "-Wl,-soname," + file.filename().string(),
                    project_file("tests/data/stand_ins/" + name + ".cpp"),
                    box.write("idle.cpp", idle), "-o", box.path(file)}},
                  120);
  EXPECT_TRUE(built.ending.succeeded()) << built.output;
  return box.path(file);
}

}  // namespace ksweep::test
