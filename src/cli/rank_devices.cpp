#include "cli/rank_devices.hpp"

#include "cli/terminal.hpp"
#include "cluster/shard.hpp"
#include "support/process.hpp"
#include "targets/target_set.hpp"

namespace ksweep {

std::string devices_of_rank(const std::string& devices, const Kernel& kernel) {
  const auto rank = rank_on_node(environment_variable);
  if (!rank || !device_numbers(devices).empty()) return devices;
  const std::size_t visible = visible_gpus(kernel.target->gpu_use(kernel)).value_or(0);
  if (visible == 0) return devices;
  if (rank->may_share(visible)) {
    print_note(fmt::format(
        "warning: rank {} of this node sees only {}; unless each rank was given its own, they "
        "disturb each other's times; start one rank for each GPU",
        rank->index, count_of(visible, "GPU")));
  }
  std::vector<std::size_t> own = rank->gpus_among(visible);
  if (devices.empty()) own.resize(1);
  return fmt::format("{}", fmt::join(own, ","));
}

}  // namespace ksweep
