#include "model/plan_buffers.hpp"

#include <algorithm>
#include <cmath>

#include "model/dims.hpp"
#include "model/program_formulas.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

void plan_fill(const Fill& fill, const Scope& shape, BufferPlan& plan) {
  const bool holds_floats = is_float(format_of(plan.type));
  plan.fill = fill.kind;
  if (plan.fill == FillKind::none && (plan.role == Role::in || plan.role == Role::inout)) {
    plan.fill = holds_floats ? FillKind::normal : FillKind::uniform;
  }
  // 0 to 127 fits every integer type.
  plan.fill_b = plan.fill == FillKind::uniform && !holds_floats ? 127 : 1;
  if (fill.numbers.empty()) return;
  plan.fill_a = fill.numbers[0].number(shape);
  plan.fill_b = fill.numbers.size() > 1 ? fill.numbers[1].number(shape) : 0;
  if (plan.fill == FillKind::uniform && plan.fill_b < plan.fill_a) {
    fill.where.fail("the range from {} to {} is empty; put the lower bound first", plan.fill_a,
                    plan.fill_b);
  }
}

bool is_known(const Buffer& buffer, const Scope& shape) {
  const Formulas formulas = buffer_formulas(buffer);
  return std::all_of(formulas.begin(), formulas.end(),
                     [&](const Formula* one) { return one->is_known(shape); });
}

// These buffers give a second launch different work, and the check for drift cannot see that:
// filled scratch, and integers that are updated in place.
bool resets_by_default(const BufferPlan& plan) {
  if (plan.role == Role::scratch) return plan.fill != FillKind::none;
  return plan.role == Role::inout && !is_float(format_of(plan.type));
}

bool reads_seed(const Program& program) { return any_reads(all_formulas(program), "run.seed"); }

}  // namespace

ElementType element_type(const Formula& formula, const Scope& shape) {
  const std::string name = to_token(formula.value(shape));
  if (const auto type = enum_named<ElementType>(name)) return *type;
  formula.fail(
      shape, fmt::format("unknown type \"{}\"; {}", name, suggest(name, names_of<ElementType>())));
}

double bound_at(const Formula& bound, const Scope& shape) {
  const double value = bound.number(shape);
  if (value < 0 || !std::isfinite(value))
    bound.fail(shape, "a tolerance cannot be negative or infinite; use 0 or more");
  return value;
}

Tolerance with_spec(Tolerance base, const ToleranceSpec& spec, const Scope& shape) {
  if (!spec.empty()) base.per_element = spec.contains("rel") || spec.contains("abs");
  const auto take = [&](const std::string& key, double& bound) {
    if (spec.contains(key)) bound = bound_at(spec.at(key), shape);
  };
  take("rel", base.rel);
  take("abs", base.abs);
  take("nmse", base.nmse);
  take("row_nmse", base.row_nmse);
  return base;
}

std::vector<BufferPlan> plan_buffers(const Kernel& kernel, const Scope& shape) {
  std::vector<BufferPlan> plans;
  const bool may_wait = !kernel.prepare.empty() || !kernel.layout.empty();
  for (const Buffer& buffer : kernel.buffers) {
    BufferPlan& plan = plans.emplace_back();
    plan.name = buffer.name;
    plan.role = buffer.role;
    plan.is_yield = buffer.is_yield;
    plan.is_hot = buffer.is_hot;
    if (may_wait && !is_known(buffer, shape)) continue;
    plan.type = element_type(buffer.type, shape);
    const bool is_dense = buffer.dims.empty() || dims_of(buffer, shape).is_dense();
    const std::int64_t size = buffer.size.integer(shape);
    if (size < 0) buffer.size.fail(shape, fmt::format("the size is {}; make it 0 or more", size));
    plan.elements = buffer.is_stride_mask && is_dense ? 1 : size;
    if (!buffer.dims.empty()) plan.row_length = buffer.dims.back().integer(shape);
    plan.tolerance = with_spec(default_tolerance(plan.type), buffer.tolerance, shape);
    plan_fill(buffer.fill, shape, plan);
    plan.reset = buffer.reset.value_or(resets_by_default(plan));
  }
  return plans;
}

void plan_masks(const Kernel& kernel, const Scope& shape, std::vector<BufferPlan>& plans) {
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const auto position = kernel.buffers[i].mask;
    if (!position || plans[i].elements == 0) continue;
    BufferPlan& mask = plans[*position];
    if (kernel.buffers[*position].is_stride_mask) {
      const Dims dims = dims_of(kernel.buffers[i], shape);
      if (dims.is_dense()) continue;
      mask.contents = dims.occupied(mask.elements);
    }
    if (mask.type != ElementType::u8 || mask.elements == 0 ||
        plans[i].elements % mask.elements != 0) {
      kernel.buffers[*position].size.fail(
          shape,
          fmt::format("as the mask of \"{}\", it must be of type u8, with a size that divides {}",
                      plans[i].name, plans[i].elements));
    }
    plans[i].mask = static_cast<int>(*position);
  }
}

std::vector<const TensorFile*> tensor_files(const Kernel& kernel) {
  std::vector<const TensorFile*> files;
  for (const Buffer& buffer : kernel.buffers) {
    if (buffer.fill.file) files.push_back(&*buffer.fill.file);
    if (buffer.expected) files.push_back(&*buffer.expected);
  }
  return files;
}

bool has_expected(const Kernel& kernel) {
  return std::any_of(kernel.buffers.begin(), kernel.buffers.end(),
                     [](const Buffer& buffer) { return buffer.expected.has_value(); });
}

std::optional<std::string> seeded_input(const Kernel& kernel) {
  for (const Buffer& buffer : kernel.buffers) {
    const FillKind kind = buffer.fill.kind;
    const bool is_input = buffer.role == Role::in || buffer.role == Role::inout;
    const bool is_random =
        kind == FillKind::none || kind == FillKind::normal || kind == FillKind::uniform;
    if ((is_input && is_random) || (buffer.fill.generator && reads_seed(*buffer.fill.generator)))
      return buffer.name;
  }
  for (const PrepareStep& step : kernel.prepare) {
    if (reads_seed(step.program)) return "prepare";
  }
  return std::nullopt;
}

double total_bytes(const std::vector<BufferPlan>& buffers) {
  double bytes = 0;
  for (const BufferPlan& buffer : buffers) {
    bytes += static_cast<double>(buffer.elements) * format_of(buffer.type).bits / 8;
  }
  return bytes;
}

}  // namespace ksweep
