#include "config/read_prepare.hpp"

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
    PrepareStep& step =
        kernel.prepare.emplace_back(PrepareStep{read_program(given, with_seed, context), {}});
    Formulas needed = all_formulas(step.program);
    for_each_buffer(step.program, [&](std::size_t position) {
      const Buffer& buffer = kernel.buffers[position];
      needed.insert(needed.end(), {&buffer.size, &buffer.type});
      for (const Formula& number : buffer.fill.numbers) needed.push_back(&number);
    });
    refuse_reading(
        needed, still_unknown,
        fmt::format("is not yielded before {} needs it; yield it in an earlier step", given.key));
    for (const Field& name : given.items_of("yields")) {
      std::erase(still_unknown, name.string());
      step.yields.push_back(next_yield++);
    }
  }
}

}  // namespace ksweep
