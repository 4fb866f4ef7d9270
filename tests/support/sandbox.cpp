#include "support/sandbox.hpp"

#include <dlfcn.h>

#include <thread>

#include "compile/cuda/cuda_compiler.hpp"
#include "support/error.hpp"

namespace ksweep::test {
namespace {

constexpr const char* script_file = "device_script.json";

constexpr std::string_view host_prelude = R"(#include <chrono>
#include <cmath>
#include <cstdint>
#define KERNEL void
#define GLOBAL_DATA static
inline void spend(int microseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
  while (std::chrono::steady_clock::now() < end) {}
}
)";

constexpr std::string_view scripted_prelude = R"(#include <cmath>
#include <cstdint>
#define KERNEL void
#define GLOBAL_DATA static
extern "C" { __attribute__((visibility("default"))) double ksweep_spent_us = 0; }
inline void spend(double microseconds) { ksweep_spent_us += microseconds; }
)";

std::string cuda_prelude() {
  return fmt::format(
      "#include <cmath>\n#include <cstdint>\n#include \"{}\"\n#define KERNEL __global__ void\n"
      "#define GLOBAL_DATA __device__\n",
      project_file("tests/data/cuda/spend.cuh").string());
}

Json launch_on(const std::string& target, const std::string& entry, const Json& arguments) {
  Json launch = {{"entry", entry}, {"args", arguments}};
  if (target == "cuda") launch.update({{"grid", 1}, {"block", 1}});
  return launch;
}

Json sweep_on(const std::string& target, const Sandbox& box, const std::string& source,
              const Json& buffers, int modes) {
  const std::string_view cpu_prelude = box.is_scripted() ? scripted_prelude : host_prelude;
  box.write("kernel.cpp", (target == "cuda" ? cuda_prelude() : std::string(cpu_prelude)) + source);
  Json arguments = Json::array();
  for (const auto& buffer : buffers.items()) arguments.push_back(buffer.key());
  arguments.push_back("i32(n)");
  Json sweep = Json::parse(R"({"format": 1, "kernel": {"name": "test", "shape": {"n": 64}}})");
  Json& kernel = sweep["kernel"];
  kernel["target"] = target;
  kernel["buffers"] = buffers;
  kernel["reference"] = {{"source", "kernel.cpp"},
                         {"launch", launch_on(target, "reference", arguments)}};
  mine(sweep) = {{"source", "kernel.cpp"},
                 {"launch", launch_on(target, "variant<MODE>", arguments)}};
  for (int mode = 0; mode < modes; ++mode) mine(sweep)["parameters"]["MODE"].push_back(mode);
  return sweep;
}

}  // namespace

fs::path project_file(const fs::path& path) { return fs::absolute(path); }

bool has_gpu() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return driver != nullptr && reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0) == 0;
}

bool has_toolkit() {
  try {
    return make_cuda_compiler("sm_80") != nullptr;
  } catch (const MachineError&) {
    return false;
  }
}

bool eventually(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 12'000; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

std::string gunzipped(const fs::path& file) {
  const TemporaryFolder folder;
  const fs::path plain = folder.path() / "plain";
  const CommandResult result =
      run_command({{"sh", "-c", R"(gzip -dc "$0" >"$1")", file, plain}}, 60);
  EXPECT_TRUE(result.ending.succeeded()) << result.output;
  return try_read_file(plain).value();
}

std::string npy_file(const std::string& type, const std::string& shape, const std::string& data) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}\n", type, shape);
  return fmt::format("\x93NUMPY\x01{0}{1}{0}{2}{3}", '\0', static_cast<char>(header.size()), header,
                     data);
}

void replace_any_value(Json& json, std::mt19937& random) {
  const Json values = Json::parse(R"([null, true, 0, -1, 1e300, "", "x", [], [[]], {}, {"a": 1}])");
  Json* place = &json;
  while (place->is_structured() && !place->empty() && random() % 8 != 0) {
    place = &*std::next(place->begin(), static_cast<int>(random() % place->size()));
  }
  *place = values[random() % values.size()];
}

const Json& Ran::variant(const std::string& parameter, const Json& value, std::size_t at) const {
  for (const Json& one : shape(at).at("variants")) {
    if (one["parameters"].value(parameter, Json()) == value) return one;
  }
  throw std::out_of_range(fmt::format("no variant has {} = {}", parameter, value.dump()));
}

Strings Ran::statuses(std::size_t at) const {
  if (results.is_null()) return {output};
  Strings all;
  for (const Json& one : shape(at).at("variants")) all.push_back(one.at("status"));
  return all;
}

Strings Ran::verdicts() const {
  if (results.is_null()) return {output};
  Strings all;
  for (const Json& one : results.at("shapes")) all.push_back(one.at("verdict"));
  return all;
}

std::string Ran::detail(std::size_t variant, std::size_t at) const {
  return shape(at).at("variants").at(variant).value("detail", "");
}

fs::path Sandbox::write(const fs::path& name, std::string_view contents) const {
  fs::create_directories(path(name).parent_path());
  write_atomically(path(name), contents, Durability::unsynced);
  return path(name);
}

std::string Sandbox::read(const fs::path& name) const { return try_read_file(path(name)).value(); }

void Sandbox::use_script(const Json& changes) const {
  Json script = {{"time_us", "1 + spent + 0.1 * abs(noise)"}};
  script.update(changes);
  write(script_file, script.dump());
}

bool Sandbox::is_scripted() const { return fs::exists(path(script_file)); }

Command Sandbox::command(Strings arguments) const {
  arguments.insert(arguments.begin(), fs::read_symlink(own_executable).parent_path() / "ksweep");
  Command command{arguments, path(), environment};
  command.environment.push_back("KSWEEP_CACHE_DIR=" + path("cache").string());
  if (is_scripted())
    command.environment.push_back("KSWEEP_DEVICE_SCRIPT=" + path(script_file).string());
  return command;
}

Ran Sandbox::ksweep(const Strings& arguments) const {
  const CommandResult result = run_command(command(arguments), 240);
  const Json results =
      Json::parse(try_read_file(path("out.json")).value_or("null"), nullptr, false);
  return {result.ending.signal == 0 ? result.ending.exit_code : -result.ending.signal,
          result.output, results};
}

Ran Sandbox::run_file(const fs::path& sweep, const Strings& flags) const {
  Strings arguments = {"run", sweep, "-o", "out.json"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  // It would add seconds to each run on a GPU. The tests that are about it ask for it.
  if (!contains(flags, "--sanitize")) arguments.insert(arguments.end(), {"--sanitize", "off"});
  return ksweep(arguments);
}

Ran Sandbox::run(const Json& sweep, const Strings& flags) const {
  write("sweep.json", sweep.dump(2));
  return run_file("sweep.json", flags);
}

void OnTargets::SetUp() {
  if (is_cuda() && !has_gpu()) GTEST_SKIP() << "no GPU";
  if (GetParam() == "scripted") box.use_script();
}

Json OnTargets::sweep_of(const std::string& source, const Json& buffers, int modes) const {
  return sweep_on(is_cuda() ? "cuda" : "host", box, source, buffers, modes);
}

Json OnTargets::launch(const std::string& entry, const Json& arguments) const {
  return launch_on(GetParam(), entry, arguments);
}

Json doubling_sweep(const Sandbox& box, int modes) {
  return sweep_on("host", box, R"(
    KERNEL reference(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = 2 * x[i]; }
    template <int MODE> KERNEL variant(const float* x, float* y, int n) {
      reference(x, y, n);
      spend(20 + 200 * MODE);
    })",
                  Json::parse(R"({"x": {"type": "f32", "size": "n", "role": "in"},
                                  "y": {"type": "f32", "size": "n", "role": "out"}})"),
                  modes);
}

Json& mine(Json& sweep) { return sweep["kernel"]["implementations"]["mine"]; }

}  // namespace ksweep::test
