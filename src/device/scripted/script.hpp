#pragma once

#include <map>

#include "model/device_facts.hpp"
#include "model/formula.hpp"

namespace ksweep {

/// Names the script's file. While it is set, host sweeps run on the scripted device.
inline constexpr const char* device_script_variable = "KSWEEP_DEVICE_SCRIPT";

/// How the scripted device behaves. docs/development.md describes the keys.
struct DeviceScript {
  std::string name;
  double tick_us = 0;

  // Evaluated at each launch.
  Formula time_us;
  Formula lost;     ///< Its timing record never arrives.
  Formula refused;  ///< The launch fails, and the device goes on.
  Formula fault;    ///< It breaks the context, which shows at the next wait.
  Formula hang;
  std::map<std::string, Formula> counters{};  ///< None where they are not permitted.

  // Evaluated for each batch of samples.
  Formula throttled;
  Formula other_processes;
};

/// Throws InputError.
DeviceScript read_device_script(const std::string& file);

}  // namespace ksweep
