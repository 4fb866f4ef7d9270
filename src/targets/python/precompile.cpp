#include "targets/python/precompile.hpp"

#include <sys/stat.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/plan.hpp"
#include "python/interpreter.hpp"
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

// A function may read any variable. The shell's own differ from one command to the next.
std::string environment_digest() {
  static const std::string runtime = digest_of(runtime_archive());
  Digest digest;
  digest.add(runtime);
  Strings variables = inherited_environment();
  std::sort(variables.begin(), variables.end());
  for (const std::string& variable : variables) {
    if (!contains(Strings{"_", "OLDPWD", "PWD", "SHLVL"}, split(variable, '=')[0]))
      digest.add(variable);
  }
  return digest.hex();
}

// An answer holds while the files that it names keep their times: its kernels' sources and entries
// in Triton's cache, and the folders of installed packages.
std::optional<Json> remembered(const CompileCache& cache, const std::string& key) {
  const auto record = cache.find_record(key);
  if (!record) return std::nullopt;
  Json answer = Json::parse(*record);
  for (const auto& file : answer["rests_on"].items()) {
    struct stat facts = {};
    if (stat(file.key().c_str(), &facts) != 0 ||
        file.value() != facts.st_mtim.tv_sec * 1'000'000'000 + facts.st_mtim.tv_nsec)
      return std::nullopt;
  }
  return answer;
}

}  // namespace

BuildTicket plain_python_build() {
  std::promise<Build> promise;
  promise.set_value(empty_python_build());
  return promise.get_future().share();
}

BuildTicket precompile(Builder& builder, const Program& program, const std::string& call,
                       const DeviceFacts& device, bool has_variants) {
  const std::string gpu = fmt::format("{} {} {}", device.arch, device.sm_count, device.max_smem);
  const std::string key = Digest().add(call).add(program.python->digest).add(gpu).hex();
  const auto task = [&builder, where = program.where.text(), call, key, device, has_variants](
                        const std::stop_token& stop, bool& was_cached) -> Build {
    const std::string record = Digest().add(key).add(environment_digest()).hex();
    if (const auto known = remembered(builder.cache(), record)) {
      was_cached = true;
      return build_in(*known);
    }
    thread_local PythonProcess python(compiling_process());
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
    if (answer.contains("rests_on")) builder.cache().store_record(record, answer.dump());
    was_cached = answer.value("was_cached", false);
    if (has_variants && answer.contains("needs_data")) {
      builder.warn(fmt::format(
          "{}: it fails on tensors without data, so its kernels are compiled one at a time, as it "
          "is verified ({})",
          where, without_absolute_paths(answer["needs_data"].get<std::string>())));
    }
    return build_in(answer);
  };
  return builder.request(key, task);
}

}  // namespace ksweep
