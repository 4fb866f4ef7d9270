#include "support/python.hpp"

#include "python/interpreter.hpp"

namespace ksweep::test {

void use_python(Sandbox& box, const Strings& packages) {
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
  GTEST_SKIP() << "an interpreter cannot load a worker that was built with AddressSanitizer";
#endif
#endif
  const fs::path own = project_file("build/python/bin/python");
  const std::string python = fs::exists(own) && !environment_variable("KSWEEP_PYTHON")
                                 ? own.string()
                                 : python_interpreter();
  box.environment.insert(
      box.environment.end(),
      {"KSWEEP_PYTHON=" + python, "TRITON_CACHE_DIR=" + box.path("triton").string()});
  Strings probe = {
      python, "-c",
      "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"};
  probe.insert(probe.end(), packages.begin(), packages.end());
  if (!run_command({probe}, 60).ending.succeeded())
    GTEST_SKIP() << "no Python with " << join(packages);
}

Json python_function(const std::string& name) { return {{"python", "ops.py:" + name}}; }

void InPython::SetUp() {
  OnTargets::SetUp();
  if (!IsSkipped()) use_python(box, {is_cuda() ? "torch" : "numpy"});
}

std::string InPython::prelude() const {
  return fmt::format("import os, time\nimport {} as xp\ndef reference(x): return x * 2\n",
                     is_cuda() ? "torch" : "numpy");
}

Json InPython::python_sweep(const std::string& code, int modes) const {
  box.write("ops.py", prelude() + code);
  Json sweep =
      Json::parse(R"({"format": 1, "kernel": {"name": "test", "shape": {"n": 64}, "buffers": {
    "x": {"type": "f32", "dims": [3, "n"], "role": "in"},
    "y": {"type": "f32", "dims": [3, "n"], "role": "out"}}}})");
  sweep["kernel"]["target"] = GetParam();
  sweep["kernel"]["reference"] = python_function("reference");
  mine(sweep) = python_function("variant");
  for (int mode = 0; mode < modes; ++mode) mine(sweep)["parameters"]["MODE"].push_back(mode);
  return sweep;
}

}  // namespace ksweep::test
