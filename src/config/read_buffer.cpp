#include "config/read_buffer.hpp"

#include "config/read_argument.hpp"
#include "config/read_tensor_file.hpp"
#include "expr/print.hpp"
#include "model/plan_buffers.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

Formula read_type(const Field& field, const Vocabulary& vocabulary) {
  const std::string text = field.string();
  if (is_identifier(text) && (enum_named<ElementType>(text) || !vocabulary.knows(text))) {
    return constant_formula(name_of(field.choice<ElementType>()), field);
  }
  return vocabulary.read(field);
}

std::vector<Formula> read_pair(const Field& field, const Vocabulary& vocabulary,
                               std::string_view meaning) {
  if (field.item_count() != 2) field.fail_kind(meaning);
  const auto items = field.items();
  return {vocabulary.read(items[0]), vocabulary.read(items[1])};
}

void read_named_fill(const Field& field, Fill& fill) {
  const std::string name = field.string();
  const Strings plain = {"normal", "uniform", "zeros"};
  if (std::find(plain.begin(), plain.end(), name) == plain.end()) {
    field.fail("unknown fill \"{}\"; {}", shorten(name, 80), suggest(name, plain));
  }
  fill.kind = field.choice<FillKind>();
}

void read_detailed_fill(const Field& field, const std::string& buffer, const Vocabulary& vocabulary,
                        const ProgramContext& context, Fill& fill) {
  const Strings kinds = {"normal", "uniform", "constant", "sequence", "file", "generator"};
  field.allow_only(kinds);
  const auto members = field.members();
  const auto kind = members.size() == 1 ? enum_named<FillKind>(members[0].name()) : std::nullopt;
  if (!kind) field.fail("give exactly one of: {}", join(kinds));
  const Field& detail = members[0];
  fill.kind = *kind;
  if (*kind == FillKind::normal) fill.numbers = read_pair(detail, vocabulary, "[mean, deviation]");
  if (*kind == FillKind::uniform) fill.numbers = read_pair(detail, vocabulary, "[low, high]");
  if (*kind == FillKind::sequence) fill.numbers = read_pair(detail, vocabulary, "[first, step]");
  if (*kind == FillKind::constant) fill.numbers = {vocabulary.read(detail)};
  if (*kind == FillKind::generator) {
    detail.allow_only(program_keys());
    Vocabulary with_seed = vocabulary;
    with_seed.provide("run.seed");
    const Strings& names = context.buffer_names;
    ProgramRole role;
    role.outputs[std::find(names.begin(), names.end(), buffer) - names.begin()] = Returned::always;
    fill.generator = read_program(detail, with_seed, context, role);
  }
}

Fill read_fill(const Field& field, const std::string& buffer, const Vocabulary& vocabulary,
               const ProgramContext& context) {
  Fill fill;
  fill.where = field;
  if (field.is_object() ? field.find("file").has_value()
                        : field.is_text() && has_tensor_extension(field.string())) {
    fill.kind = FillKind::file;
    fill.file = read_tensor_file(field, buffer, vocabulary, context.yields);
  } else if (field.is_object()) {
    read_detailed_fill(field, buffer, vocabulary, context, fill);
  } else if (field.is_list()) {
    fill.kind = FillKind::uniform;
    fill.numbers = read_pair(field, vocabulary, "a range, [low, high]");
  } else {
    read_named_fill(field, fill);
  }
  return fill;
}

// The elements from the first to the last, gaps included.
std::string span_of(const Buffer& buffer) {
  Strings sizes;
  for (const Formula& size : buffer.dims) sizes.push_back("(" + to_text(size.expr) + ")");
  if (buffer.strides.empty()) return join(sizes, " * ");
  std::string span = join(sizes, " * ") + " == 0 ? 0 : 1";
  for (std::size_t i = 0; i < sizes.size(); ++i)
    span += fmt::format(" + ({} - 1) * ({})", sizes[i], to_text(buffer.strides[i].expr));
  return span;
}

void read_extent(const Field& field, const Vocabulary& vocabulary, Buffer& buffer) {
  constexpr std::size_t most_dims = 16;
  const auto dims = field.find("dims");
  const auto strides = field.find("strides");
  if (!dims) {
    if (strides) strides->fail("strides need \"dims\"; give those in place of \"size\"");
    buffer.size = vocabulary.read(field.require("size", "\"batch * n\""));
    return;
  }
  if (const auto size = field.find("size")) size->fail("\"dims\" gives the size; remove this key");
  if (dims->item_count() < 1 || dims->item_count() > most_dims)
    dims->fail("give 1 to {} sizes, the outermost first", most_dims);
  if (strides && strides->item_count() != dims->item_count())
    strides->fail("give {}, one for each of \"dims\"", count_of(dims->item_count(), "stride"));
  for (const Field& size : dims->items()) buffer.dims.push_back(vocabulary.read(size));
  for (const Field& step : field.items_of("strides"))
    buffer.strides.push_back(vocabulary.read(step));
  buffer.size = vocabulary.parse(span_of(buffer), *dims);
}

}  // namespace

ToleranceSpec read_tolerance(const Field& field, const Vocabulary& vocabulary,
                             const Buffer& buffer) {
  const Strings keys = {"rel", "abs", "nmse", "row_nmse"};
  field.allow_only(keys);
  const auto per_row = field.find("row_nmse");
  if (per_row && (buffer.dims.empty() || !buffer.strides.empty()))
    per_row->fail(R"(a row is the last of "dims"; give "{}" those, and no "strides")", buffer.name);
  ToleranceSpec spec;
  for (const std::string& key : keys) {
    const auto given = field.find(key);
    if (!given) continue;
    spec[key] =
        given->is_text() ? vocabulary.read(*given) : constant_formula(given->number(), *given);
    if (spec[key].is_known({})) bound_at(spec[key], {});
  }
  return spec;
}

Buffer read_buffer(const Field& field, const Vocabulary& vocabulary,
                   const ProgramContext& context) {
  field.allow_only({"type", "size", "dims", "strides", "role", "fill", "expected", "tolerance",
                    "reset", "hot", "mask"});
  Buffer buffer;
  buffer.name = field.name();
  buffer.type = read_type(field.require("type", "\"f32\""), vocabulary);
  read_extent(field, vocabulary, buffer);
  buffer.role = field.require("role", "\"in\"").choice<Role>();
  if (const auto fill = field.find("fill")) {
    if (buffer.role == Role::out) {
      fill->fail("an output starts poisoned; remove the fill, or use the role \"inout\"");
    }
    buffer.fill = read_fill(*fill, buffer.name, vocabulary, context);
  }
  if (const auto expected = field.find("expected")) {
    if (!is_checked_output(buffer.role))
      expected->fail("only the roles \"out\" and \"inout\" are checked; remove it");
    buffer.expected = read_tensor_file(*expected, buffer.name, vocabulary, context.yields);
  }
  if (!buffer.strides.empty() && (buffer.fill.file || buffer.expected)) {
    field.find("strides")->fail(
        "a file could be meant in either order; save the memory as it lies, and give \"size\"");
  }
  if (const auto tolerance = field.find("tolerance")) {
    if (!is_checked_output(buffer.role)) {
      tolerance->fail("only the roles \"out\" and \"inout\" have a tolerance; remove it");
    }
    buffer.tolerance = read_tolerance(*tolerance, vocabulary, buffer);
  }
  if (const auto mask = field.find("mask")) {
    if (!is_checked_output(buffer.role)) mask->fail("only an output has a mask; remove it");
    buffer.mask = read_buffer_name(*mask, context.buffer_names);
  }
  if (const auto reset = field.find("reset")) buffer.reset = reset->boolean();
  if (const auto hot = field.find("hot")) {
    buffer.is_hot = hot->boolean();
    if (buffer.is_hot && buffer.role != Role::in && buffer.role != Role::inout)
      hot->fail(R"(only the roles "in" and "inout" come from the kernel before; remove this key)");
  }
  return buffer;
}

void add_stride_masks(std::vector<Buffer>& buffers) {
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].strides.empty() || buffers[i].role != Role::out || buffers[i].mask) continue;
    Buffer mask;
    mask.name = "the gaps of " + buffers[i].name;
    mask.type = constant_formula(name_of(ElementType::u8), buffers[i].type.where);
    mask.size = buffers[i].size;
    mask.dims = buffers[i].dims;
    mask.strides = buffers[i].strides;
    mask.fill.kind = FillKind::file;
    mask.is_stride_mask = true;
    buffers[i].mask = buffers.size();
    buffers.push_back(std::move(mask));
  }
}

}  // namespace ksweep
