#include "compile/host_compiler.hpp"

#include "compile/compiler_log.hpp"
#include "compile/trampolines.hpp"
#include "support/error.hpp"
#include "support/printable.hpp"

namespace ksweep {
namespace {

// A config's flags come after these, so they win.
const Strings default_flags = {"-std=c++20", "-O3", "-march=native"};

// Hidden symbols keep modules apart; -z defs turns a missing function into a compile error.
const Strings module_flags = {"-shared",     "-fPIC",    "-fvisibility=hidden",
                              "-Wl,-z,defs", "-pthread", "-pipe"};

class HostCompiler : public Compiler {
 public:
  HostCompiler() : program_(split(environment_variable("CXX").value_or("c++"), ' ')) {
    std::erase(program_, "");
    if (program_.empty()) program_ = {"c++"};
    if (program_[0].find('/') != std::string::npos) program_[0] = fs::absolute(program_[0]);
    // Its verbose output holds the version, what -march=native means here, and the search path.
    Command probe = command({"-E", "-v", "-x", "c++", "/dev/null"});
    probe.folder = "/";
    const CommandResult result = run_command(probe, 60);
    if (!result.ending.succeeded()) {
      throw MachineError(
          "the host target needs a C++20 compiler, but \"{}\" ended with {}; install g++ or set "
          "CXX\n{}",
          join(program_, " "), result.ending.describe(), error_lines(result.output));
    }
    description_ = result.output;
    read_description();
  }

  std::string name() const override { return name_; }

  std::string identity() const override {
    return join(program_) + join(default_flags) + join(module_flags) + description_ +
           trampolines({{"entry", {"buffer"}}}, false);
  }

  const SystemHeaders& system_headers() const override { return headers_; }

  CompileOutput compile(const Unit& unit, const std::vector<Entry>& entries,
                        const fs::path& scratch, const std::stop_token& stop) const override {
    const fs::path unit_file = scratch / "launch.cpp";
    const fs::path module_file = scratch / "module.so";
    write_atomically(unit_file, trampolines(entries, false), Durability::unsynced);
    Strings arguments = module_flags;
    for (const fs::path& folder : unit.source.include_folders) {
      arguments.push_back("-I" + fs::absolute(folder).string());
    }
    for (const std::string& macro : unit.macros) arguments.push_back("-D" + macro);
    arguments.insert(arguments.end(), {unit_file, "-o", module_file});
    arguments.insert(arguments.end(), unit.source.flags.begin(), unit.source.flags.end());
    arguments.insert(arguments.end(), {"-include", fs::absolute(unit.source.file)});
    Command compile = command(arguments);
    compile.folder = unit.source.folder;
    compile.environment.push_back("TMPDIR=" + scratch.string());

    return built_library(run_command(compile, compile_limit_seconds, stop), module_file,
                         entries.size());
  }

 private:
  Command command(const Strings& arguments) const {
    Command command{.arguments = program_, .environment = {"LC_ALL=C"}};
    command.arguments.insert(command.arguments.end(), default_flags.begin(), default_flags.end());
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    return command;
  }

  void read_description() {
    bool in_search_list = false;
    for (const std::string& line : split(description_, '\n')) {
      if (name_.empty() && line.find(" version ") != std::string::npos) {
        name_ = without_absolute_paths(trim(line));
      }
      if (line.starts_with("End of search list")) in_search_list = false;
      if (in_search_list) headers_.folders.emplace_back(trim(line));
      if (line.starts_with("#include <...> search starts")) in_search_list = true;
    }
  }

  Strings program_;
  std::string description_;
  std::string name_;
  SystemHeaders headers_;
};

}  // namespace

std::unique_ptr<Compiler> make_host_compiler() { return std::make_unique<HostCompiler>(); }

}  // namespace ksweep
