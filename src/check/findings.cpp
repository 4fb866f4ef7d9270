#include "check/findings.hpp"

#include "results/json_values.hpp"
#include "support/files.hpp"

namespace ksweep {
namespace {

std::string checked_sweep_json(const CheckedSweep& check) {
  Strings shapes;
  for (const auto& [shape, variants, excluded] : check.shapes)
    shapes.push_back(
        one_line({{"shape", json_of(shape)}, {"variants", variants}, {"excluded", excluded}}));
  Strings builds;
  for (const auto& [variant, build, dynamic_shared_bytes] : check.builds) {
    Json object = json_of(variant);
    object["entry"] = build.entry;
    if (build.resources) {
      object.update(json_of(*build.resources));
      object["dynamic_shared_bytes"] = dynamic_shared_bytes;
    }
    builds.push_back(one_line(object));
  }
  Strings problems;
  for (const auto& [kind, detail, shape, variant] : check.problems) {
    Json object = {{"kind", name_of(kind)}, {"shape", json_of(shape)}};
    if (variant) object.update(json_of(*variant));
    object["detail"] = detail;
    problems.push_back(one_line(object));
  }
  Strings lines = member_lines({{"sweep", fs::path(check.sweep).filename()},
                                {"kernel", check.kernel},
                                {"arch", check.architecture},
                                {"device", check.device},
                                {"combinations", check.combinations},
                                {"examined", check.examined},
                                {"compiled", check.counts.compiled},
                                {"from_cache", check.counts.from_cache},
                                {"compiler_runs", check.counts.compiler_runs},
                                {"warnings", check.warnings}});
  lines.push_back("\"problems\": " + json_block("[]", problems, 3));
  lines.push_back("\"shapes\": " + json_block("[]", shapes, 3));
  lines.push_back("\"builds\": " + json_block("[]", builds, 3));
  return json_block("{}", lines, 2);
}

// By what the planner says of the limit.
std::string fix_for_limit(const std::string& detail) {
  const auto says = [&](const char* words) { return detail.find(words) != std::string::npos; };
  if (says("shared memory")) return "exclude the variant with \"require\" and device.max_smem";
  if (says("registers")) {
    return "give the kernel __launch_bounds__ for its block, or exclude the variant with "
           "\"require\"";
  }
  const bool lacks_clusters = says("in a cluster") && detail.ends_with("the most is 1");
  if (lacks_clusters || says("sm_"))
    return "keep the variant off this architecture with \"require\" and device.arch";
  return fmt::format(
      "no GPU takes so large a {}; make it smaller, or exclude the variant with \"require\"",
      says("cluster") ? "cluster"
      : says("grid")  ? "grid"
                      : "block");
}

}  // namespace

std::string fix_for(const Problem& problem) {
  switch (problem.kind) {
    case Problem::Kind::no_variant:
      return "loosen a requirement, add an implementation, or leave the shape out";
    case Problem::Kind::compile_error:
      // NVRTC's words.
      if (problem.detail.find("cannot open source file") != std::string::npos ||
          problem.detail.find("could not open source file") != std::string::npos)
        return R"(add the header's folder to "include"; host headers need "compiler": "nvcc")";
      return "correct the source, or keep the variant off this architecture with \"require\" and "
             "device.arch";
    case Problem::Kind::limit:
      return fix_for_limit(problem.detail);
    case Problem::Kind::launch_error:
      return "correct the launch, or exclude the variant with \"require\"";
    case Problem::Kind::spill:
      break;
  }
  return "give the variant more registers, or exclude it with \"require\"";
}

std::string check_json(const std::vector<CheckedSweep>& checks) {
  Strings items;
  bool passed = true;
  for (const CheckedSweep& check : checks) {
    items.push_back(checked_sweep_json(check));
    passed = passed && check.problems.empty();
  }
  Strings lines = member_lines({{"format", check_format_version}, {"passed", passed}});
  lines.push_back("\"checks\": " + json_block("[]", items, 1));
  return json_block("{}", lines, 0) + "\n";
}

}  // namespace ksweep
