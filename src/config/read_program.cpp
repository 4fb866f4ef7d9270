#include "config/read_program.hpp"

#include <algorithm>

#include "config/compile_commands.hpp"
#include "config/read_argument.hpp"
#include "config/read_python.hpp"
#include "model/program_formulas.hpp"

namespace ksweep {
namespace {

// The watchdog's limit and a sample's records grow with it.
constexpr std::size_t most_launches = 256;

std::vector<EntryPart> read_entry(const Field& field, const Vocabulary& vocabulary) {
  const std::string text(trim(field.string()));
  if (text.empty() || text.find_first_of("\n;{}#") != std::string::npos) {
    field.fail("name one function, as in \"scale_add<BLOCK, ITEMS>\"");
  }
  std::vector<EntryPart> parts;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at + 1;
    if (is_identifier_part(text[at])) {
      while (end < text.size() && (is_identifier_part(text[end]) || text[end] == '.')) ++end;
    }
    const std::string token = text.substr(at, end - at);
    const bool is_qualified = at > 1 && text.compare(at - 2, 2, "::") == 0;
    if (vocabulary.knows(token) && !is_qualified) {
      parts.emplace_back(vocabulary.parse(token, field));
    } else {
      parts.emplace_back(token);
    }
    at = end;
  }
  return parts;
}

std::vector<Formula> read_dimensions(const Field& field, const Vocabulary& vocabulary) {
  if (field.item_count() < 1 || field.item_count() > 3) {
    field.fail("give one expression, or a list of up to three for x, y and z");
  }
  std::vector<Formula> dimensions;
  for (const Field& item : field.items()) dimensions.push_back(vocabulary.read(item));
  return dimensions;
}

void read_geometry(const Field& field, const Vocabulary& vocabulary, Launch& launch) {
  Vocabulary in_grid = vocabulary;
  in_grid.provide("blocks_per_sm");
  launch.grid = read_dimensions(field.require("grid", "\"ceil_div(n, 256)\""), in_grid);
  launch.block = read_dimensions(field.require("block", "256"), vocabulary);
  if (const auto cluster = field.find("cluster")) {
    launch.cluster = read_dimensions(*cluster, vocabulary);
  }
  if (const auto bytes = field.find("shared_memory")) {
    launch.shared_memory = vocabulary.read(*bytes);
  }
  if (const auto pdl = field.find("pdl")) launch.pdl = vocabulary.read(*pdl);
  if (const auto cooperative = field.find("cooperative"))
    launch.cooperative = vocabulary.read(*cooperative);
}

Launch read_launch(const Field& field, const Vocabulary& vocabulary, const ProgramContext& context,
                   SourceKind kind) {
  const bool is_kernel =
      context.programs == ProgramKind::gpu_kernels && kind != SourceKind::launcher;
  const Strings geometry_keys = {"grid", "block", "cluster", "shared_memory", "pdl", "cooperative"};
  Strings keys = {"entry", "args"};
  for (const std::string& key : geometry_keys) {
    if (is_kernel) {
      keys.push_back(key);
    } else if (const auto given = field.find(key)) {
      given->fail(
          "{} has only \"entry\" and \"args\"; remove this key",
          kind == SourceKind::launcher ? "a launcher's call" : "a launch on the host target");
    }
  }
  field.allow_only(keys);

  Launch launch;
  launch.where = field;
  const Field entry = field.require("entry", "\"my_kernel<BLOCK>\"");
  launch.entry_text = entry.string();
  launch.entry = read_entry(entry, vocabulary);
  for (const Field& argument : field.items_of("args")) {
    launch.arguments.push_back(
        read_argument(argument, vocabulary, context.buffer_names, is_kernel));
  }
  if (is_kernel) read_geometry(field, vocabulary, launch);
  return launch;
}

void read_macros(const Field& macros, const Vocabulary& vocabulary, Program& program) {
  for (const Field& field : macros.is_object() ? macros.members() : macros.items()) {
    const std::string name = macros.is_object() ? field.name() : field.string();
    if (!is_identifier(name)) field.fail("a macro's name takes only letters, digits and _");
    std::erase_if(program.macros, [&](const Macro& macro) { return macro.name == name; });
    program.macros.push_back({name, vocabulary.read(field)});
  }
}

void read_source_kind(const Field& field, ProgramKind programs, Program& program) {
  const auto launcher = field.find("launcher");
  const fs::path extension = program.source.extension();
  if (launcher && launcher->boolean()) {
    if (programs != ProgramKind::gpu_kernels)
      launcher->fail("only the cuda target has launchers; remove this key");
    program.kind = SourceKind::launcher;
  } else if (programs == ProgramKind::gpu_kernels &&
             (extension == ".cubin" || extension == ".fatbin" || extension == ".ptx")) {
    program.kind = SourceKind::prebuilt;
  }
  for (const Field& library : field.items_of("link")) {
    if (program.kind != SourceKind::launcher)
      library.fail("only a launcher is linked; add \"launcher\": true, or remove this key");
    const bool is_file = fs::path(library.string()).has_extension();
    if (is_file) library.existing_file();
    program.flags.push_back(is_file ? library.string() : "-l" + library.string());
  }
}

void read_compiler(const Field& field, ProgramKind programs, Program& program) {
  const auto compiler = field.find("compiler");
  if (compiler && programs != ProgramKind::gpu_kernels)
    compiler->fail("only the cuda target has a choice of compilers; remove this key, and set CXX");
  const bool is_nvcc = compiler ? compiler->one_of({"nvrtc", "nvcc"}) == 1
                                : field.find("compile_commands").has_value();
  if (compiler && program.kind == SourceKind::prebuilt)
    compiler->fail("the source is compiled already; remove this key");
  if (compiler && program.kind == SourceKind::launcher && !is_nvcc)
    compiler->fail("a launcher is host code, which only nvcc builds; remove this key");
  if (is_nvcc && programs == ProgramKind::gpu_kernels && program.kind == SourceKind::compiled)
    program.kind = SourceKind::nvcc;
}

// The project's flags come first, so that the config's own win.
void read_compile_command(const Field& database, ProgramKind programs, Program& program) {
  if (program.kind == SourceKind::prebuilt)
    database.fail("the source is compiled already; remove this key");
  const Toolchain toolchain = programs != ProgramKind::gpu_kernels ? Toolchain::host
                              : is_built_by_nvcc(program.kind)     ? Toolchain::nvcc
                                                                   : Toolchain::nvrtc;
  const std::string file = program.source.filename();
  auto command =
      find_compile_command(database.existing_file(), program.source, toolchain,
                           is_header(program.source) || program.kind == SourceKind::launcher);
  if (!command) {
    database.fail(
        "{} has no command for {}; configure the project so that it builds this file, or remove "
        "this key",
        database.string(), file);
  }
  if (command->has_rivals) {
    program.warnings.push_back(fmt::format(
        "{}: {} is built in several ways; the first one's flags are used", database.text(), file));
  }
  // NVRTC refuses a second standard.
  const auto is_standard = [](const std::string& flag) {
    return flag.starts_with("-std") || flag.starts_with("--std");
  };
  if (std::any_of(program.flags.begin(), program.flags.end(), is_standard))
    std::erase_if(command->flags, is_standard);
  program.flags.insert(program.flags.begin(), command->flags.begin(), command->flags.end());
}

Program read_source(const Field& field, const Vocabulary& vocabulary,
                    const ProgramContext& context) {
  Program program = context.inherited;
  if (const auto arrays = field.find("arrays"))
    arrays->fail("only a \"python\" function takes arrays; remove this key");
  program.source = field.require("source", "\"kernel.cu\"").existing_file();
  if (is_stream(program.source))
    field.fail("its source is a pipe, which compilers would read many times; save it as a file");
  read_build_options(field, vocabulary, program);
  read_source_kind(field, context.programs, program);
  read_compiler(field, context.programs, program);
  if (const auto database = field.find("compile_commands"))
    read_compile_command(*database, context.programs, program);
  const Field launches = field.require("launch", R"({"entry": "my_kernel", "args": ["x"]})");
  if (launches.item_count() < 1 || launches.item_count() > most_launches) {
    launches.fail("give one launch, or a list within the limit of {}", most_launches);
  }
  for (const Field& launch : launches.items()) {
    program.launches.push_back(read_launch(launch, vocabulary, context, program.kind));
  }
  return program;
}

}  // namespace

Strings program_keys(const Strings& more) {
  Strings keys = {"source",   "launch",           "flags",  "include", "macros", "launcher", "link",
                  "compiler", "compile_commands", "python", "arrays"};
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

void read_build_options(const Field& field, const Vocabulary& vocabulary, Program& program) {
  for (const Field& flag : field.items_of("flags")) program.flags.push_back(flag.string());
  for (const Field& folder : field.items_of("include")) {
    program.include_folders.push_back(folder.existing_folder());
  }
  if (const auto macros = field.find("macros")) read_macros(*macros, vocabulary, program);
}

ProgramRole computing_outputs(const std::vector<Buffer>& buffers) {
  ProgramRole role;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (is_checked_output(buffers[i].role)) role.outputs[i] = Returned::always;
  }
  return role;
}

Program read_program(const Field& field, const Vocabulary& vocabulary,
                     const ProgramContext& context, const ProgramRole& role) {
  Program program = field.find("python") ? read_python(field, vocabulary, context, role)
                                         : read_source(field, vocabulary, context);
  program.where = field;
  program.folder = field.folder();
  refuse_reading(code_formulas(program), context.yields,
                 "is a yield, which is known only after compiling; pass it in \"args\"");
  for (const Formula* formula : all_formulas(program)) {
    for (const std::string& yield : context.yields) program.reads_yields |= formula->reads(yield);
  }
  return program;
}

}  // namespace ksweep
