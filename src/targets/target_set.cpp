#include "targets/target_set.hpp"

#include <numeric>

#include "support/number.hpp"
#include "support/process.hpp"
#include "worker/client/worker.hpp"

namespace ksweep {
namespace {

constexpr const char* visible_variable = "CUDA_VISIBLE_DEVICES";

// For each device, the variables that choose it.
std::vector<Strings> device_environments(const std::string& devices, GpuUse use) {
  if (devices.empty()) return {{}};
  std::vector<std::size_t> numbers = device_numbers(devices);
  const auto gpus = visible_gpus(use);
  // Without a GPU, devices are just so many workers.
  if (!gpus) return std::vector<Strings>(std::max<std::size_t>(numbers.size(), 1));
  if (numbers.empty()) {
    numbers.resize(*gpus);
    std::iota(numbers.begin(), numbers.end(), 0);
  }
  const auto visible = environment_variable(visible_variable);
  std::vector<Strings> environments;
  for (const std::size_t number : numbers) {
    if (number >= *gpus)
      throw MachineError("--devices {}: there is no GPU {}, only {}; count from 0", devices, number,
                         count_of(*gpus, "GPU"));
    environments.push_back(
        {fmt::format("{}={}", visible_variable,
                     visible ? split(*visible, ',').at(number) : std::to_string(number))});
  }
  return environments;
}

}  // namespace

std::optional<std::size_t> visible_gpus(GpuUse use) {
  if (use == GpuUse::none) return std::nullopt;
  try {
    return query_gpu().visible_devices;
  } catch (const Error&) {
    if (use == GpuUse::required) throw;
    return std::nullopt;
  }
}

std::vector<std::size_t> device_numbers(const std::string& devices) {
  constexpr std::size_t most_devices = 64;
  std::vector<std::size_t> numbers;
  if (devices.empty() || devices == "all") return numbers;
  for (const std::string& item : split(devices, ',')) {
    const auto number = whole_text_as<std::size_t>(trim(item));
    if (!number || numbers.size() == most_devices)
      throw InputError("--devices {}: give all, or up to {} numbers such as 0,1",
                       shorten(devices, 80), most_devices);
    numbers.push_back(*number);
  }
  return numbers;
}

TargetSet::TargetSet(const Kernel& kernel, const TargetOptions& options, TimeLedger& ledger,
                     const std::string& devices) {
  for (const Strings& environment : device_environments(devices, kernel.target->gpu_use(kernel))) {
    TargetOptions own = options;
    own.environment = environment;
    TimeLedger& own_ledger = targets_.empty() ? ledger : ledgers_.emplace_back();
    targets_.push_back(
        kernel.target->make(kernel, own, own_ledger, targets_.empty() ? nullptr : &first()));
    if (targets_.size() > 1) others_.push_back({targets_.back().get(), &own_ledger});
    const Environment ours = first().environment();
    const Environment theirs = targets_.back()->environment();
    if (ours.device != theirs.device || ours.facts != theirs.facts) {
      throw InputError(
          "--devices {}: they are of two models, {} and {}, and results hold one; name those of "
          "one model",
          devices, ours.device, theirs.device);
    }
  }
}

}  // namespace ksweep
