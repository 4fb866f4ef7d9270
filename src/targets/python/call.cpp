#include "targets/python/call.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/dims.hpp"
#include "model/plan_buffers.hpp"
#include "support/json.hpp"

namespace ksweep {
namespace {

// Triton specialises on multiples of 16, which padded sizes usually are.
constexpr std::int64_t unknown_yield = 16;

// Arrays have no elements smaller than a byte.
void pack_pairs(const Buffer& buffer, const Scope& scope, Dims& dims) {
  const auto is_odd = [](std::int64_t number) { return number % 2 != 0; };
  if (dims.strides.back() != 1 || (dims.sizes.size() > 1 && is_odd(dims.sizes.back())) ||
      std::any_of(dims.strides.begin(), dims.strides.end() - 1, is_odd))
    buffer.size.fail(scope,
                     "Python gets e2m1 in pairs; make the last dimension contiguous and even");
  dims.sizes.back() = (dims.sizes.back() + 1) / 2;
  for (std::size_t i = 0; i + 1 < dims.strides.size(); ++i) dims.strides[i] /= 2;
}

Json buffer_use(const PythonFunction::BufferUse& use, const Buffer& buffer, const Scope& scope) {
  const ElementType type =
      buffer.type.is_known(scope) ? element_type(buffer.type, scope) : ElementType::u8;
  Dims dims = dims_of(buffer, scope, unknown_yield);
  if (type == ElementType::e2m1) pack_pairs(buffer, scope, dims);
  return Json::array({use.name, name_of(type), dims.sizes, dims.strides, use.is_argument,
                      use.returned != Returned::never, use.returned == Returned::always});
}

}  // namespace

std::string python_call(const Kernel& kernel, const Program& program, const Scope& scope) {
  const PythonFunction& function = *program.python;
  Json call = {{"file", program.source},
               {"function", function.name},
               {"arrays", function.arrays},
               {"values", Json::object()},
               {"buffers", Json::array()}};
  for (const Macro& argument : function.values) {
    const Formula& formula = argument.value;
    Json& slot = call["values"][argument.name];
    std::visit([&](const auto& value) { slot = value; },
               formula.is_known(scope) ? formula.value(scope) : Value(unknown_yield));
  }
  for (std::size_t i = 0; i < function.buffers.size(); ++i) {
    const std::size_t position = std::get<std::size_t>(program.launches[0].arguments[i][0]);
    call["buffers"].push_back(buffer_use(function.buffers[i], kernel.buffers[position], scope));
  }
  return call.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Strings taken_parameters(const PythonFunction& function, const Bindings& parameters) {
  Strings taken;
  for (const Binding& parameter : parameters) {
    if (std::any_of(function.values.begin(), function.values.end(),
                    [&](const Macro& argument) { return argument.value.reads(parameter.name); }))
      taken.push_back(parameter.name + "=" + to_token(parameter.value));
  }
  return taken;
}

}  // namespace ksweep
