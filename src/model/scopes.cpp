#include "model/scopes.hpp"
#include "model/plan_buffers.hpp"

namespace ksweep {

Scope shape_scope(const Shape& shape, const DeviceFacts& device) {
  Scope scope;
  scope.set_all(shape);
  scope.set_all(device.bindings());
  return scope;
}

Scope program_scope(const Kernel& kernel, const Shape& shape, const DeviceFacts& device,
                    std::uint64_t seed) {
  Scope scope = shape_scope(shape, device);
  scope.set_all(kernel.layout);
  scope.set("run.seed", static_cast<std::int64_t>(seed));
  return scope;
}

double buffer_bytes(const Kernel& kernel, const Shape& shape, const DeviceFacts& device) {
  return total_bytes(plan_buffers(kernel, program_scope(kernel, shape, device, 0)));
}

}  // namespace ksweep
