#include "compile/host_compiler.hpp"

#include <algorithm>
#include <mutex>

#include "compile/compiler_log.hpp"
#include "compile/dependency_lists.hpp"
#include "compile/flag_paths.hpp"
#include "compile/scoped_source.hpp"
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
  }

  std::string name() const override { return facts().name; }

  std::string identity() const override {
    return join(program_) + join(default_flags) + join(module_flags) + facts().description +
           compiler_variables() + trampolines({{"entry", {"buffer"}}}, false);
  }

  const SystemHeaders& system_headers(SourceKind /*kind*/) const override {
    return facts().headers;
  }

  CompileOutput compile(const Unit& unit, const std::vector<Entry>& entries,
                        const fs::path& scratch, const std::stop_token& stop) const override {
    const fs::path unit_file = scratch / "launch.cpp";
    const fs::path module_file = scratch / "module.so";
    write_atomically(unit_file, trampolines(entries, false), Durability::unsynced);
    Strings arguments = module_flags;
    arguments.insert(arguments.end(),
                     {unit_file, "-o", module_file, "-MD", "-MF", scratch / "headers.d"});
    if (const auto flag = linker_list_flag(scratch))
      arguments.insert(arguments.end(), {"-Xlinker", *flag});
    CompileOutput output = built_library(run(unit, arguments, unit.source.flags, scratch, stop),
                                         module_file, entries.size());
    output.dependencies = headers_of_run(unit, scratch, stop);
    if (output.dependencies) {
      output.dependencies->others.push_back(find_program(program_[0]));
      if (!output.error) add_linked_files(unit.source, scratch, *output.dependencies);
    }
    return output;
  }

 private:
  struct Facts {
    std::string description;
    std::string name{};
    SystemHeaders headers{};
  };

  // Asked at the first need, since a sweep of Python functions has none.
  const Facts& facts() const {
    const std::lock_guard lock(mutex_);
    if (facts_) return *facts_;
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
    Facts& found = facts_.emplace(Facts{result.output});
    for (const std::string& line : split(result.output, '\n')) {
      if (found.name.empty() && line.find(" version ") != std::string::npos)
        found.name = without_absolute_paths(trim(line));
    }
    found.headers = {
        search_folders_in_log(result.output), {}, {program_.begin() + 1, program_.end()}};
    return found;
  }

  CommandResult run(const Unit& unit, Strings arguments, const Strings& flags,
                    const fs::path& scratch, const std::stop_token& stop) const {
    for (const fs::path& folder : unit.source.include_folders) {
      arguments.push_back("-I" + fs::absolute(folder).string());
    }
    for (const std::string& macro : unit.macros) arguments.push_back("-D" + macro);
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    fs::path file = fs::absolute(unit.source.file);
    if (const auto text = scoped_source(unit, file.parent_path())) {
      file = scratch / "scoped.h";
      write_atomically(file, *text, Durability::unsynced);
    }
    arguments.insert(arguments.end(), {"-include", file});
    Command compile = command(arguments);
    compile.folder = unit.source.folder;
    compile.environment.push_back("TMPDIR=" + scratch.string());
    return run_command(compile, compile_limit_seconds, stop);
  }

  std::optional<Dependencies> headers_of_run(const Unit& unit, const fs::path& scratch,
                                             const std::stop_token& stop) const {
    if (has_flag(paths_in_flags(unit.source).flags, {"-M", "-Wp,-M", "--write-"}))
      return Dependencies{.gap = "a -M flag takes the compiler's list of headers"};
    Strings flags = expand_response_files(unit.source.flags, unit.source.folder, std::identity());
    Strings inputs = {scratch / "launch.cpp"};
    std::copy_if(flags.begin(), flags.end(), std::back_inserter(inputs), is_host_source);
    std::erase_if(flags, is_host_source);
    Dependencies found;
    for (const std::string& input : inputs) {
      // Of several sources, each has overwritten the list of the one before.
      if (inputs.size() > 1 &&
          !run(unit, {input, "-M", "-MF", scratch / "headers.d"}, flags, scratch, stop)
               .ending.succeeded())
        return Dependencies{.gap = "the headers of a further source cannot be listed"};
      const auto rule = try_read_file(scratch / "headers.d");
      if (!rule) return std::nullopt;
      add_headers(files_in_make_rule(*rule), unit.source, scratch, found);
    }
    return found;
  }

  Command command(const Strings& arguments) const {
    Command command{.arguments = program_, .environment = {"LC_ALL=C"}};
    command.arguments.insert(command.arguments.end(), default_flags.begin(), default_flags.end());
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    return command;
  }

  Strings program_;
  mutable std::mutex mutex_;
  mutable std::optional<Facts> facts_;
};

}  // namespace

std::unique_ptr<Compiler> make_host_compiler() { return std::make_unique<HostCompiler>(); }

}  // namespace ksweep
