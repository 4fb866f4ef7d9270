#include "config/read_kernel.hpp"

#include <algorithm>
#include <set>

#include "config/read_baseline.hpp"
#include "config/read_buffer.hpp"
#include "config/read_command.hpp"
#include "config/read_prepare.hpp"
#include "config/read_python.hpp"
#include "model/device_facts.hpp"
#include "model/plan_buffers.hpp"
#include "model/program_formulas.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

template <typename Named>
Strings names_in_list(const std::vector<Named>& list) {
  Strings names;
  for (const Named& item : list) names.push_back(item.name);
  return names;
}

template <typename Named>
std::size_t position_of(const std::string& name, const std::vector<Named>& list,
                        const Location& where, std::string_view what) {
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i].name == name) return i;
  }
  where.fail("unknown {} \"{}\"; {}", what, shorten(name, 80), suggest(name, names_in_list(list)));
}

Parameter read_parameter(const Field& field) {
  Parameter parameter{field.name(), {}};
  std::set<Value> seen;
  for (const Field& item : field.items()) {
    const Value& value = parameter.values.emplace_back(item.scalar());
    if (!seen.insert(value).second) item.fail("{} is listed twice; keep one", to_literal(value));
  }
  if (parameter.values.empty()) field.fail("the list is empty; give at least one value");
  return parameter;
}

Implementation read_implementation(const Field& field, Vocabulary vocabulary,
                                   const ProgramContext& context,
                                   const std::vector<Buffer>& buffers) {
  const bool is_command = context.programs == ProgramKind::commands;
  field.allow_only(is_command ? Strings{"command", "environment", "build", "check", "parameters",
                                        "define", "require"}
                              : program_keys({"parameters", "define", "require", "tolerance"}));
  Implementation implementation;
  implementation.name = field.name();
  if (field.name().empty()) field.fail("an implementation's name is empty; give it one");
  for (const Field& parameter : field.members_of("parameters")) {
    vocabulary.declare(parameter);
    implementation.parameters.push_back(read_parameter(parameter));
  }
  vocabulary.define(field.members_of("define"));
  for (const Field& requirement : field.items_of("require")) {
    implementation.requirements.push_back(vocabulary.read(requirement));
    refuse_reading({&implementation.requirements.back()}, context.yields,
                   "is a yield, which a dispatch table cannot know; require it of the axes");
  }
  if (is_command) {
    implementation.program.where = field;
    implementation.program.folder = field.folder();
    implementation.command = read_command_spec(field, vocabulary);
    return implementation;
  }
  ProgramRole role = computing_outputs(buffers);
  role.parameters = names_in_list(implementation.parameters);
  implementation.program = read_program(field, vocabulary, context, role);
  for (const Field& tolerance : field.members_of("tolerance")) {
    const std::size_t buffer = position_of(tolerance.name(), buffers, tolerance, "buffer");
    if (!is_checked_output(buffers[buffer].role)) tolerance.fail("name an output instead");
    implementation.own_tolerances[buffer] = read_tolerance(tolerance, vocabulary, buffers[buffer]);
    for (const auto& [key, bound] : implementation.own_tolerances[buffer]) {
      if (!bound.is_known({}))
        bound.where.fail("give a number; only the buffer's own tolerance may vary");
    }
  }
  return implementation;
}

Vocabulary read_shape_and_defines(const Field& field, Kernel& kernel) {
  Vocabulary vocabulary;
  for (const Field& axis : field.members_of("shape")) {
    vocabulary.declare(axis);
    const Value value = axis.is_list() ? Value(false) : axis.scalar();
    if (!axis.is_text() && !std::holds_alternative<std::int64_t>(value)) {
      axis.fail_kind("one default, an integer or a string (lists go in the sweep's \"shapes\")");
    }
    kernel.default_shape.push_back({axis.name(), value});
  }
  for (const Binding& fact : DeviceFacts().bindings()) vocabulary.provide(fact.name);
  for (const Field& name : yield_fields(field)) vocabulary.declare(name.string(), name);
  vocabulary.define(field.members_of("define"));

  Strings known_later = {"blocks_per_sm", build_folder_name};
  for (const Field& implementation : field.members_of("implementations")) {
    for (const Field& parameter : implementation.members_of("parameters")) {
      known_later.push_back(parameter.name());
    }
  }
  vocabulary.check_defines(known_later);
  return vocabulary;
}

void read_conditions(const Field& field, Kernel& kernel) {
  for (const Field& name : field.items_of("conditions")) {
    position_of(name.string(), kernel.default_shape, name, "axis");
    kernel.conditions.push_back(name.string());
  }
  for (const Implementation& implementation : kernel.implementations) {
    Formulas formulas = all_formulas(implementation.program);
    for (const Formula& requirement : implementation.requirements) formulas.push_back(&requirement);
    refuse_reading(
        formulas, kernel.conditions,
        "is among the \"conditions\", which an engine cannot know; use it only for inputs");
  }
}

// The baseline's value of a parameter, where that is the same at every shape.
std::optional<Value> fixed_in_baseline(const Field& kernel, const std::string& parameter) {
  const auto baseline = kernel.find("baseline");
  const auto values = baseline ? baseline->find("parameters") : std::nullopt;
  const auto value = values ? values->find(parameter) : std::nullopt;
  return value && !value->is_object() ? std::optional(value->scalar()) : std::nullopt;
}

void read_layout(const Field& field, Kernel& kernel) {
  for (const Field& name : field.items_of("layout")) {
    const auto usual = fixed_in_baseline(field, name.string());
    const Value* first = nullptr;
    for (const Implementation& implementation : kernel.implementations) {
      const auto& own = implementation.parameters;
      const auto found = std::find_if(
          own.begin(), own.end(), [&](const Parameter& one) { return one.name == name.string(); });
      if (found == own.end()) {
        name.fail(
            "the implementation \"{}\" has no such parameter; give it one, if only with one value",
            implementation.name);
      }
      for (const Value& value : found->values) {
        if (first == nullptr || value == usual) first = &value;
      }
    }
    kernel.layout.push_back({name.string(), *first});
  }
}

// A file holds the outputs of just one set of inputs.
void check_expected(const Kernel& kernel) {
  if (!has_expected(kernel)) return;
  const auto random = seeded_input(kernel);
  for (const Buffer& buffer : kernel.buffers) {
    if (buffer.expected && random) {
      buffer.expected->where.fail(
          "no file can hold the right values while \"{}\" changes with the seed; fill that from a "
          "file too, or with constants",
          *random);
    }
    if (is_checked_output(buffer.role) && !buffer.expected && !kernel.reference) {
      kernel.where.fail(
          "the output \"{}\" has no \"expected\", and there is no \"reference\"; add either, or "
          "give it the role \"scratch\"",
          buffer.name);
    }
  }
}

void read_buffers(const Field& field, const Vocabulary& vocabulary, ProgramContext& context,
                  Kernel& kernel) {
  const auto buffers = field.members_of("buffers");
  for (const Field& buffer : buffers) context.buffer_names.push_back(buffer.name());
  for (const Field& name : yield_fields(field)) {
    if (std::count(context.buffer_names.begin(), context.buffer_names.end(), name.string()) > 0)
      name.fail("\"{}\" already names a buffer; rename it", name.string());
    context.buffer_names.push_back(context.yields.emplace_back(name.string()));
  }
  for (const Field& buffer : buffers)
    kernel.buffers.push_back(read_buffer(buffer, vocabulary, context));
  read_prepare(field, vocabulary, context, kernel);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const auto mask = kernel.buffers[i].mask;
    if (mask && kernel.buffers[*mask].role != Role::in)
      buffers[i].find("mask")->fail("a mask must have the role \"in\"; fill it in \"prepare\"");
  }
  add_stride_masks(kernel.buffers);
}

void read_work(const Field& work, const Vocabulary& vocabulary, Kernel& kernel) {
  work.allow_only({"bytes", "flops"});
  if (const auto bytes = work.find("bytes")) kernel.work_bytes = vocabulary.read(*bytes);
  if (const auto flops = work.find("flops")) kernel.work_flops = vocabulary.read(*flops);
}

const TargetType* read_target(const Field& kernel, TargetTypes targets) {
  const auto field = kernel.find("target");
  if (!field) return targets.front();
  Strings names;
  for (const TargetType* type : targets) names.push_back(type->name);
  return targets[field->one_of(names)];
}

}  // namespace

Kernel read_kernel(const Field& field, TargetTypes targets) {
  if (const auto format = field.find("format")) check_format(*format);
  Kernel kernel;
  kernel.target = read_target(field, targets);
  const bool is_command = kernel.runs_commands();
  Strings keys = {"format",          "name",     "target", "shape",     "define",
                  "implementations", "baseline", "work",   "conditions"};
  for (const char* key : {"buffers", "reference", "flags", "include", "macros", "prepare", "layout",
                          "neighbours", "arrays"}) {
    if (!is_command) keys.emplace_back(key);
  }
  if (is_command) keys.emplace_back("time");
  field.allow_only(keys);
  if (is_command)
    kernel.timing = read_command_timing(field.require("time", R"({"kernels": "^my_kernel"})"));
  kernel.where = field;
  const Field name = field.require("name", "\"scale_add\"");
  kernel.name = name.string();
  if (kernel.name.empty()) name.fail("the name is empty; give the kernel one");
  const Vocabulary vocabulary = read_shape_and_defines(field, kernel);

  ProgramContext context;
  context.programs = kernel.target->programs;
  context.arrays = read_arrays(field, context.programs);
  read_build_options(field, vocabulary, context.inherited);
  Vocabulary with_layout = vocabulary;
  for (const Field& parameter : field.items_of("layout"))
    with_layout.declare(parameter.string(), parameter);
  read_buffers(field, with_layout, context, kernel);
  if (const auto reference = field.find("reference")) {
    reference->allow_only(program_keys());
    kernel.reference =
        read_program(*reference, with_layout, context, computing_outputs(kernel.buffers));
  }
  for (const Field& neighbour : field.items_of("neighbours")) {
    neighbour.allow_only(program_keys());
    kernel.neighbours.push_back(read_program(neighbour, with_layout, context));
  }

  const Field implementations =
      field.require("implementations", R"({"mine": {"source": ..., "launch": ...}})");
  for (const Field& implementation : implementations.members()) {
    kernel.implementations.push_back(
        read_implementation(implementation, vocabulary, context, kernel.buffers));
  }
  if (kernel.implementations.empty()) implementations.fail("there is none; add at least one");
  read_conditions(field, kernel);
  if (const auto baseline = field.find("baseline")) {
    Strings unknowable = kernel.conditions;
    unknowable.insert(unknowable.end(), context.yields.begin(), context.yields.end());
    kernel.baseline = read_baseline(*baseline, kernel, vocabulary, unknowable);
  }
  read_layout(field, kernel);
  check_expected(kernel);
  if (const auto work = field.find("work")) read_work(*work, vocabulary, kernel);
  kernel.config_digest = field.digest();
  return kernel;
}

}  // namespace ksweep
