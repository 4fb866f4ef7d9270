#pragma once

#include "support/sandbox.hpp"

namespace ksweep::test {

/// In the folder "repo": a sweep whose times and result come from a header, with `main` committed.
class InRepository : public OnTargets {
 protected:
  void SetUp() override {
    OnTargets::SetUp();
    if (IsSkipped()) return;
    sweep = sweep_of(
        R"(#include "knobs.h"
        KERNEL reference(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = 2 * x[i]; }
        template <int MODE> KERNEL variant(const float* x, float* y, int n) {
          for (int i = 0; i < n; ++i) y[i] = FACTOR * x[i];
          spend(MODE == 0 ? FIRST_US : 400);
        })",
        Json::parse(
            R"({"x": {"type": "f32", "size": "n", "role": "in"}, "y": {"type": "f32", "size": "n", "role": "out"}})"),
        2);
    sweep["kernel"]["baseline"] = {{"implementation", "mine"}, {"parameters", {{"MODE", 0}}}};
    sweep["shapes"]["n"] = {4, 8};
    sweep["cache"] = "warm";
    box.write("repo/kernel.cpp", box.read("kernel.cpp"));
    box.write("repo/.gitattributes", "knobs.h export-ignore\n");
    fs::create_directory(box.path("tmp"));
    box.environment = {"TMPDIR=" + box.path("tmp").string()};
    set_knobs(200);
    git({"init", "--initial-branch=main"});
    commit();
  }

  void set_knobs(int first_us, int factor = 2) const {
    box.write("repo/knobs.h",
              fmt::format("#define FIRST_US {}\n#define FACTOR {}\n", first_us, factor));
    box.write("repo/a sweep.json", sweep.dump());
  }

  std::string git(Strings arguments, const char* folder = "repo") const {
    arguments.insert(arguments.begin(), {"git", "-c", "user.name=test", "-c", "user.email=", "-c",
                                         "protocol.file.allow=always"});
    const CommandResult result = run_command({arguments, box.path(folder)}, 60);
    EXPECT_TRUE(result.ending.succeeded()) << result.output;
    return result.output;
  }

  void commit(const char* folder = "repo") const {
    git({"add", "--all"}, folder);
    git({"commit", "--allow-empty", "--message=Change"}, folder);
  }

  Ran compare(Strings flags = {}, const std::string& a = "main") const {
    flags.insert(flags.begin(), {"compare", "--refs", a, ".", "repo/a sweep.json", "-o", "out.json",
                                 "--sanitize", "off"});
    return box.ksweep(flags);
  }

  Json sweep;
};

}  // namespace ksweep::test
