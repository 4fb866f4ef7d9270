#include "targets/native/plan_arguments.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "model/plan_buffers.hpp"

namespace ksweep {
namespace {

template <typename Integer>
ArgumentPlan integer_argument(const ScalarArgument& scalar, const Scope& scope) {
  const std::int64_t value = scalar.value.integer(scope);
  if (!std::in_range<Integer>(value)) {
    scalar.value.fail(scope, fmt::format("overflow: {} does not fit {}; use another scalar type",
                                         value, name_of(scalar.type)));
  }
  return {.bits = static_cast<std::uint64_t>(value), .bytes = sizeof(Integer)};
}

ArgumentPlan plan_scalar(const ScalarArgument& scalar, const Scope& scope) {
  switch (scalar.type) {
    case ScalarType::i8:
      return integer_argument<std::int8_t>(scalar, scope);
    case ScalarType::u8:
      return integer_argument<std::uint8_t>(scalar, scope);
    case ScalarType::i16:
      return integer_argument<std::int16_t>(scalar, scope);
    case ScalarType::u16:
      return integer_argument<std::uint16_t>(scalar, scope);
    case ScalarType::i32:
      return integer_argument<std::int32_t>(scalar, scope);
    case ScalarType::u32:
      return integer_argument<std::uint32_t>(scalar, scope);
    case ScalarType::i64:
      return integer_argument<std::int64_t>(scalar, scope);
    case ScalarType::u64:
      return integer_argument<std::uint64_t>(scalar, scope);
    case ScalarType::f64:
      return {.bits = std::bit_cast<std::uint64_t>(scalar.value.number(scope)), .bytes = 8};
    default:
      const auto narrow = static_cast<float>(scalar.value.number(scope));
      if (std::isinf(narrow)) scalar.value.fail(scope, "overflow: it does not fit f32; use f64");
      return {.bits = std::bit_cast<std::uint32_t>(narrow), .bytes = 4};
  }
}

std::int64_t one_of_sizes(const Formula& formula, const Scope& scope,
                          std::initializer_list<std::int64_t> allowed) {
  const std::int64_t value = formula.integer(scope);
  if (std::find(allowed.begin(), allowed.end(), value) == allowed.end())
    formula.fail(scope,
                 fmt::format("it is {}; use one of {} bytes", value, fmt::join(allowed, ", ")));
  return value;
}

// The driver judges the rest, for each variant by itself.
TensorMapPlan plan_tensor_map(const TensorMapArgument& map, const Kernel& kernel,
                              const Scope& scope) {
  TensorMapPlan plan{.buffer = static_cast<int>(map.buffer),
                     .type = element_type(kernel.buffers[map.buffer].type, scope),
                     .swizzle = one_of_sizes(map.swizzle, scope, {0, 32, 64, 128}),
                     .l2_promotion = one_of_sizes(map.l2_promotion, scope, {0, 64, 128, 256})};
  std::uint64_t stride = 1;
  for (std::size_t i = 0; i < map.size.size(); ++i) {
    // Two e2m1 elements move as one byte.
    const std::int64_t packing = i == 0 && plan.type == ElementType::e2m1 ? 2 : 1;
    const std::int64_t size = map.size[i].integer(scope);
    plan.size.push_back(size / packing);
    plan.box.push_back(
        std::clamp<std::int64_t>(map.box[i].integer(scope) / packing, 0, UINT32_MAX));
    if (i + 1 == map.size.size()) break;
    stride = map.stride.empty() ? stride * size : map.stride[i].integer(scope);
    plan.stride_bytes.push_back(bytes_for(plan.type, stride));
  }
  return plan;
}

}  // namespace

void plan_arguments(const Launch& launch, const Kernel& kernel, const Scope& scope,
                    LaunchPlan& plan) {
  for (const Argument& argument : launch.arguments) {
    for (const Member& member : argument) {
      ArgumentPlan& planned = plan.arguments.emplace_back();
      if (const auto* buffer = std::get_if<std::size_t>(&member)) {
        planned.buffer = static_cast<int>(*buffer);
      } else if (const auto* scalar = std::get_if<ScalarArgument>(&member)) {
        planned = plan_scalar(*scalar, scope);
      } else {
        planned = {.bits = plan.tensor_maps.size(), .bytes = tensor_map_bytes};
        plan.tensor_maps.push_back(
            plan_tensor_map(std::get<TensorMapArgument>(member), kernel, scope));
      }
      planned.continues_struct = &member != argument.data();
    }
  }
}

LaunchPlan argument_layout(const Launch& launch) {
  LaunchPlan plan;
  for (const Argument& argument : launch.arguments) {
    for (const Member& member : argument) {
      ArgumentPlan& planned = plan.arguments.emplace_back();
      if (const auto* scalar = std::get_if<ScalarArgument>(&member))
        planned = plan_scalar({scalar->type, constant_formula(std::int64_t{0})}, {});
      if (std::holds_alternative<TensorMapArgument>(member)) planned.bytes = tensor_map_bytes;
      planned.continues_struct = &member != argument.data();
    }
  }
  return plan;
}

}  // namespace ksweep
