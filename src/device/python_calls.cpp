#include "device/python_calls.hpp"

#include <bit>

#include "support/error.hpp"
#include "support/printable.hpp"

namespace ksweep {
namespace {

PythonAnswerer python_answerer = nullptr;

PythonExchange ask_python(const LaunchPlan& launch, PythonExchange exchange) {
  using Failure = PythonExchange::Failure;
  exchange.module = launch.module == python_module_name ? "" : launch.module.c_str();
  exchange.call = launch.symbol.c_str();
  python_answerer(&exchange);
  if (exchange.failure == Failure::none) return exchange;
  if (exchange.failure == Failure::missing_package) throw MachineError("{}", exchange.message);
  const std::string detail = without_absolute_paths(exchange.message);
  if (exchange.failure == Failure::out_of_resources)
    throw LaunchFailure("past a device limit: " + detail, Status::excluded);
  throw LaunchFailure(detail, exchange.failure == Failure::not_compiled ? Status::compile_error
                                                                        : Status::launch_error);
}

}  // namespace

void set_python_answerer(PythonAnswerer answerer) { python_answerer = answerer; }

void load_python_function(const LaunchPlan& launch) { ask_python(launch, {.only_loads = true}); }

void release_python_memory() {
  PythonExchange exchange;
  if (python_answerer != nullptr) python_answerer(&exchange);
}

PythonReturn call_python_function(BoundLaunch& launch, void* stream) {
  std::vector<std::uint64_t> addresses;
  for (void* argument : launch.arguments())
    addresses.push_back(*static_cast<std::uint64_t*>(argument));
  const PythonExchange answer =
      ask_python(launch.plan(), {.addresses = addresses.data(), .stream = stream});
  PythonReturn returned{answer.microseconds, {}};
  for (std::uint64_t i = 0; i < answer.transfer_count; ++i) {
    const std::uint64_t* words = answer.transfers + 5 * i;
    returned.copies.push_back({.kind = TaskKind::copy,
                               .data = std::bit_cast<unsigned char*>(words[0]),
                               .other = std::bit_cast<unsigned char*>(words[1]),
                               .end = words[2],
                               .run_length = words[3],
                               .gap = words[4]});
  }
  return returned;
}

}  // namespace ksweep
