#include "config/read_prepare.hpp"

#include <algorithm>
#include "model/program_formulas.hpp"

namespace ksweep {
namespace {

Buffer yield_buffer(const Field& name) {
  Buffer buffer;
  buffer.name = name.string();
  buffer.type = constant_formula(name_of(ElementType::i64), name);
  buffer.size = constant_formula(std::int64_t{1}, name);
  buffer.fill.kind = FillKind::zeros;
  buffer.is_yield = true;
  return buffer;
}

// A Python step returns its yields, and may return any input whose size is known by then.
ProgramRole step_role(const std::vector<Buffer>& buffers, std::size_t first_yield,
                      std::size_t yields, const Strings& still_unknown) {
  ProgramRole role;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Formulas formulas = buffer_formulas(buffers[i]);
    const auto is_read = [&](const std::string& name) { return any_reads(formulas, name); };
    if (i >= first_yield && i < first_yield + yields) role.outputs[i] = Returned::always;
    if (!buffers[i].is_yield && buffers[i].role != Role::out &&
        std::none_of(still_unknown.begin(), still_unknown.end(), is_read))
      role.outputs[i] = Returned::by_name;
  }
  return role;
}

// The generators of the buffers from `first` on run after the program.
void warn_of_later_generators(Program& program, const std::vector<Buffer>& buffers,
                              std::size_t first, std::string_view fix) {
  std::size_t use = 0;
  for_each_buffer(program, [&](std::size_t position) {
    const bool is_argument = !program.python || program.python->buffers[use++].is_argument;
    if (!is_argument || position < first || !buffers[position].fill.generator) return;
    program.warnings.push_back(
        fmt::format("{}: it takes \"{}\", whose generator runs only later; {}",
                    program.where.text(), buffers[position].name, fix));
  });
}

}  // namespace

std::vector<Field> yield_fields(const Field& kernel) {
  std::vector<Field> fields;
  for (const Field& step : kernel.items_of("prepare")) {
    for (const Field& name : step.items_of("yields")) fields.push_back(name);
  }
  return fields;
}

void read_prepare(const Field& field, const Vocabulary& vocabulary, const ProgramContext& context,
                  Kernel& kernel) {
  std::size_t next_yield = kernel.buffers.size();
  for (const Field& name : yield_fields(field)) kernel.buffers.push_back(yield_buffer(name));
  Vocabulary with_seed = vocabulary;
  with_seed.provide("run.seed");
  Strings still_unknown = context.yields;
  for (const Field& given : field.items_of("prepare")) {
    given.allow_only(program_keys({"yields"}));
    const ProgramRole role =
        step_role(kernel.buffers, next_yield, given.items_of("yields").size(), still_unknown);
    PrepareStep& step =
        kernel.prepare.emplace_back(PrepareStep{read_program(given, with_seed, context, role), {}});
    warn_of_later_generators(step.program, kernel.buffers, 0,
                             "make that generator an earlier step, or this step a generator");
    Formulas needed = all_formulas(step.program);
    for_each_buffer(step.program, [&](std::size_t position) {
      const Formulas own = buffer_formulas(kernel.buffers[position]);
      needed.insert(needed.end(), own.begin(), own.end());
    });
    refuse_reading(
        needed, still_unknown,
        fmt::format("is not yielded before {} needs it; yield it in an earlier step", given.key));
    for (const Field& name : given.items_of("yields")) {
      std::erase(still_unknown, name.string());
      step.yields.push_back(next_yield++);
    }
  }
  for (std::size_t i = 0; i < kernel.buffers.size(); ++i) {
    if (auto& generator = kernel.buffers[i].fill.generator)
      warn_of_later_generators(*generator, kernel.buffers, i + 1, "list that buffer first");
  }
}

}  // namespace ksweep
