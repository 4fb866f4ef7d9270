#include "config/read_python.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/digest.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

Json description_of(const Field& field, const Program& program, PythonProcess& python) {
  const std::string file = program.source.filename();
  const std::string& name = program.python->name;
  Json found;
  try {
    found = python.ask({{"ask", "describe"}, {"file", program.source}, {"function", name}});
  } catch (const PythonLost& lost) {
    field.fail("{} cannot be imported; correct it. Python {}", file, lost.what());
  }
  if (found.contains("missing_package")) {
    throw MachineError(
        "{}: {} imports {}, which {} lacks; install it, or set KSWEEP_PYTHON to another "
        "interpreter",
        field.text(), file, found["missing_package"].get<std::string>(),
        found["interpreter"].get<std::string>());
  }
  if (found.contains("error")) field.fail("{} {}", file, found["error"].get<std::string>());
  if (found.contains("functions")) {
    field.fail("{} has no function \"{}\"; {}", file, shorten(name, 80),
               suggest(name, found["functions"].get<Strings>()));
  }
  return found;
}

// Finds what the config has for each name in a signature.
class Binder {
 public:
  Binder(const Field& field, Vocabulary vocabulary, const ProgramContext& context,
         const ProgramRole& role, Program& program)
      : field_(&field),
        vocabulary_(std::move(vocabulary)),
        context_(&context),
        role_(&role),
        function_(&*program.python),
        launch_(&program.launches[0]) {
    vocabulary_.provide("run.seed");
  }

  void bind(const Json& description) {
    const Json& arguments = description["arguments"];
    for (const auto& argument : arguments.items()) bind_argument(argument.key(), argument.value());
    for (const std::string& parameter : role_->parameters) {
      if (description["takes_rest"] && !arguments.contains(parameter))
        add_value(parameter, parameter);
    }
    // In the config's order, which is that of a returned tuple.
    for (std::size_t i = 0; i < context_->buffer_names.size(); ++i) {
      const auto output = role_->outputs.find(i);
      const Returned returned = output != role_->outputs.end() ? output->second : Returned::never;
      const std::string& name = context_->buffer_names[i];
      if (returned == Returned::never && !contains(taken_buffers_, name)) continue;
      function_->buffers.push_back({name, contains(taken_buffers_, name), returned});
      launch_->arguments.push_back({i});
    }
  }

 private:
  void add_value(const std::string& name, const std::string& formula) {
    function_->values.push_back({name, vocabulary_.parse(formula, *field_)});
  }

  void bind_argument(const std::string& name, bool is_required) {
    const Strings& buffers = context_->buffer_names;
    const std::size_t position = std::find(buffers.begin(), buffers.end(), name) - buffers.begin();
    const bool is_yield = contains(context_->yields, name);
    // A yield is a buffer only to the step that writes it.
    if (position < buffers.size() && (!is_yield || role_->outputs.contains(position))) {
      if (!is_yield && vocabulary_.knows(name))
        field_->fail("\"{}\" names both a buffer and a value; rename one", name);
      taken_buffers_.push_back(name);
    } else if (vocabulary_.knows(name)) {
      add_value(name, name);
    } else if (name == "seed") {
      add_value(name, "run.seed");
    } else if (is_required) {
      Strings known = buffers;
      for (const std::string& other : vocabulary_.known_names()) {
        if (is_identifier(other) && !contains(known, other)) known.push_back(other);
      }
      known.emplace_back("seed");
      field_->fail("{} takes \"{}\", which is no buffer, axis, define or parameter; {}",
                   function_->name, name, suggest(name, known));
    }
  }

  const Field* field_;
  Vocabulary vocabulary_;
  const ProgramContext* context_;
  const ProgramRole* role_;
  PythonFunction* function_;
  Launch* launch_;
  Strings taken_buffers_;
};

Program named_function(const Field& field) {
  const std::string text = field.string();
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || !text.substr(0, colon).ends_with(".py") || text.ends_with(':'))
    field.fail("name a file and a function, as in \"ops.py:reference\"");
  const fs::path file = field.folder() / text.substr(0, colon);
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored))
    field.fail("there is no file {}; give a path relative to this file", file.string());

  Program program;
  program.source = fs::canonical(file);
  program.python = PythonFunction{text.substr(colon + 1)};
  Launch& launch = program.launches.emplace_back();
  launch.where = field;
  launch.entry_text = program.python->name;
  launch.entry = {program.python->name};
  return program;
}

}  // namespace

std::string read_arrays(const Field& field, ProgramKind programs, const std::string& usual) {
  const Strings names =
      programs == ProgramKind::gpu_kernels ? Strings{"torch", "cupy"} : Strings{"numpy", "torch"};
  if (const auto arrays = field.find("arrays")) return names[arrays->one_of(names)];
  return usual.empty() ? names[0] : usual;
}

Program read_python(const Field& field, const Vocabulary& vocabulary, const ProgramContext& context,
                    const ProgramRole& role) {
  for (const std::string& key : program_keys()) {
    if (key != "python" && key != "arrays" && field.find(key))
      field.find(key)->fail("a \"python\" function is neither built nor launched; remove this key");
  }
  const Field named = *field.find("python");
  Program program = named_function(named);
  PythonFunction& function = *program.python;
  function.arrays = read_arrays(field, context.programs, context.arrays);
  const Json description = description_of(named, program, context.python);
  for (const Json& file : description["files"])
    function.files.emplace_back(file.get<std::string>());
  function.digest = digest_of_files(function.files);
  function.versions = description["versions"].get<Strings>();
  function.uses_triton = description["uses_triton"];
  Binder(named, vocabulary, context, role, program).bind(description);
  return program;
}

}  // namespace ksweep
