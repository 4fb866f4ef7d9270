#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "compile/cuda/cuda_compiler.hpp"
#include "compile/cuda/toolkit.hpp"
#include "compile/host_compiler.hpp"
#include "device/architectures.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/nvml/nvml_monitor.hpp"
#include "results/presentation.hpp"
#include "stats/tick.hpp"
#include "support/printable.hpp"
#include "support/units.hpp"
#include "targets/native/ceilings.hpp"
#include "targets/native/native_target.hpp"

namespace ksweep {
namespace {

// The machine fails when it cannot time a CUDA sweep.
class Checkup {
 public:
  ExitCode run() {
    look("host compiler", "warning", [] { return make_host_compiler()->name(); });
    look("compile cache", "warning", [] {
      const fs::path folder = CompileCache::default_folder();
      try {
        ensure_writable(folder / "probe");
      } catch (const Error& error) {
        throw MachineError("{}; set KSWEEP_CACHE_DIR", error.what());
      }
      return folder.string();
    });
    look("toolkit", "PROBLEM", toolkit);
    look("nvcc", "warning", [] {
      if (find_nvcc().empty())
        throw MachineError(
            "none, so launchers cannot be built; install the whole toolkit, or set CUDA_HOME");
      return find_nvcc().string();
    });
    look("CUPTI", "PROBLEM", [] { return cupti_library().string(); });
    look("driver", "PROBLEM", [&] { return driver(); });
    if (device_.is_gpu() && find_architecture(device_.facts.arch) == nullptr)
      print_row("warning", "architecture", unknown_architecture_text(device_.facts.arch));
    look_at_gpu("other users", "warning", [&] { return other_users(); });
    look_at_gpu("timer", "PROBLEM", [&] { return timer(); });
    look_at_gpu("counters", "warning", [&] { return counters(); });
    if (ceilings_) print_output("\n" + ceilings_text(*ceilings_) + "\n");
    return has_problem_ ? ExitCode::machine_lacks : ExitCode::done;
  }

 private:
  using Look = std::function<std::string()>;

  static void print_row(std::string_view mark, std::string_view part, std::string_view text) {
    print_output(fmt::format("{:<8} {:<14} {}\n", mark, part, single_line(text)));
  }

  // Each error's message ends with its fix.
  void look(std::string_view part, std::string_view mark_of_failure, const Look& find) {
    try {
      print_row("ok", part, find());
    } catch (const Error& error) {
      print_row(mark_of_failure, part, error.what());
      has_problem_ |= mark_of_failure == "PROBLEM";
    }
  }

  void look_at_gpu(std::string_view part, std::string_view mark_of_failure, const Look& find) {
    has_problem_ ? print_row("skipped", part, "it needs what is missing above")
                 : look(part, mark_of_failure, find);
  }

  static std::string toolkit() {
    const auto compiler = make_cuda_compiler("sm_80");
    if (compiler->system_headers(SourceKind::compiled).folders.empty()) {
      throw MachineError("{} has no headers beside it; set CUDA_HOME to a whole toolkit",
                         compiler->name());
    }
    return fmt::format("{}, with headers in {}", compiler->name(),
                       compiler->system_headers(SourceKind::compiled).folders[0].string());
  }

  std::string driver() {
    device_ = query_gpu();
    return fmt::format("{}; {}, sm_{}, {} SMs, {}", device_.driver, device_.name,
                       device_.facts.arch, device_.facts.sm_count,
                       format_bytes(device_.memory_bytes));
  }

  std::string other_users() {
    // The monitor assumes that one of the processes that it sees is ours.
    target().session().call_without_shape({Request::Kind::keep_busy});
    const auto readings = make_nvml_monitor(device_.bus_id)->take_readings();
    if (readings.empty()) {
      throw MachineError(
          "NVML cannot be read, so sharing and throttling go unseen; in a container, "
          "add \"utility\" to NVIDIA_DRIVER_CAPABILITIES");
    }
    const GpuReading& now = readings.back();
    if (now.other_processes > 0) {
      throw MachineError(
          "the GPU is shared with {} more, which disturbs times; see with nvidia-smi "
          "who, or choose another with CUDA_VISIBLE_DEVICES",
          now.other_processes);
    }
    if (!now.throttle_reasons.empty()) {
      throw MachineError("the GPU is throttled ({}); check its cooling and power limit",
                         join(now.throttle_reasons));
    }
    if (const std::string unseen = unseen_warning(now.unknown); !unseen.empty())
      throw MachineError("{}", unseen);
    if (now.graphics_processes > 0) throw MachineError("{}", graphics_warning);
    return fmt::format("none; SMs at {}{} MHz", now.sm_mhz,
                       now.top_sm_mhz > 0 ? fmt::format(" of {}", now.top_sm_mhz) : "");
  }

  std::string timer() {
    std::error_code absent;
    fs::remove(ceilings_file(CompileCache::default_folder(), device_, Timer::cupti), absent);
    ceilings_ = target().ceilings();
    const double tick_us = target().environment().tick_us;
    return fmt::format("an empty kernel reads {}; a tick is {}{}",
                       format_time(ceilings_->empty_kernel_us), format_time(tick_us),
                       is_coarse(tick_us, 0) ? ", so short kernels take more samples" : "");
  }

  std::string counters() {
    const std::string problem =
        CeilingProbes(target().builder(), target().session()).try_counters();
    if (!problem.empty()) throw MachineError("{}", problem);
    return "permitted";
  }

  NativeTarget& target() {
    if (!target_) {
      target_.emplace(DeviceKind::cuda, TargetOptions{.timer = Timer::cupti, .compile_jobs = 2},
                      ledger_);
    }
    return *target_;
  }

  bool has_problem_ = false;
  DeviceInfo device_;
  TimeLedger ledger_;
  std::optional<NativeTarget> target_;
  std::optional<Ceilings> ceilings_;
};

}  // namespace

Subcommand doctor_subcommand() {
  return {"doctor", "Report what this machine has and lacks", {}, [] { return Checkup().run(); }};
}

}  // namespace ksweep
