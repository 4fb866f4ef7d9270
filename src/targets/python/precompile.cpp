#include "targets/python/precompile.hpp"

#include <nlohmann/json.hpp>

#include "model/plan.hpp"
#include "python/python_process.hpp"
#include "support/digest.hpp"
#include "support/printable.hpp"

namespace ksweep {
namespace {

Build empty_python_build() {
  static const auto module =
      std::make_shared<const Module>(Module{std::string(python_module_name), ""});
  return {.module = module};
}

Build build_in(const Json& answer) {
  if (answer.contains("status")) {
    return {.error = without_absolute_paths(answer["detail"].get<std::string>()),
            .failure = enum_named<Status>(answer["status"].get<std::string>()).value()};
  }
  Build build = empty_python_build();
  if (answer.contains("registers")) {
    // Triton gives no list of spills. Its kernels have no other use for local memory.
    build.resources = {.registers = answer["registers"],
                       .spill_store_bytes = answer["local_bytes"],
                       .stack_bytes = answer["local_bytes"],
                       .static_shared_bytes = answer["shared_bytes"]};
  }
  return build;
}

}  // namespace

BuildTicket plain_python_build() {
  std::promise<Build> promise;
  promise.set_value(empty_python_build());
  return promise.get_future().share();
}

BuildTicket precompile(Builder& builder, const Program& program, const std::string& call,
                       const DeviceFacts& device, bool has_variants) {
  const auto task = [&builder, where = program.where.text(), call, device, has_variants](
                        const std::stop_token& stop, bool& was_cached) -> Build {
    thread_local PythonProcess python({"CUDA_VISIBLE_DEVICES="});
    Json answer;
    try {
      answer = python.ask({{"ask", "precompile"},
                           {"call", call},
                           {"arch", device.arch},
                           {"sm_count", device.sm_count},
                           {"most_shared_bytes", device.max_smem}},
                          stop);
    } catch (const PythonLost& lost) {
      // Native code may have followed a stand-in's pointer.
      answer["needs_data"] = "Python " + split(lost.what(), '\n')[0];
    }
    was_cached = answer.value("was_cached", false);
    if (has_variants && answer.contains("needs_data")) {
      builder.warn(fmt::format(
          "{}: it fails on tensors without data, so its kernels are compiled one at a time, as it "
          "is verified ({})",
          where, without_absolute_paths(answer["needs_data"].get<std::string>())));
    }
    return build_in(answer);
  };
  return builder.request(digest_of(call), task);
}

}  // namespace ksweep
