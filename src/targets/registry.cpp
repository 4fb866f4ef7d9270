#include "targets/registry.hpp"

#include <array>

#include "targets/command/command_target.hpp"
#include "targets/native/native_target.hpp"

namespace ksweep {

TargetTypes target_types() {
  static const std::array types = {
      &cuda_target_type(),
      &host_target_type(),
      &command_target_type(),
  };
  return types;
}

}  // namespace ksweep
