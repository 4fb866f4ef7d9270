#include "device/cuda/cuda_device.hpp"

#include "device/cuda/gpu_timer.hpp"
#include "device/cuda/graph_loop.hpp"
#include "device/cuda/l2_control.hpp"
#include "device/cuda/side_streams.hpp"
#include "device/cuda/tensor_map.hpp"
#include "device/cupti/counters.hpp"
#include "device/host_modules.hpp"
#include "device/python_calls.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

class CudaDevice : public Device {
 public:
  CudaDevice(Heartbeat& heartbeat, Timer timer) : heartbeat_(&heartbeat), timer_kind_(timer) {}

  DeviceInfo info() const override { return gpu_.info(); }

  void open() override {
    timer_ = timer_kind_ == Timer::events ? make_event_timer(driver_) : make_cupti_timer();
    gpu_.open();
    relay_.emplace(gpu_, *heartbeat_);
    l2_.emplace(gpu_);
  }

  double start(const Module& support) override {
    support_.emplace(gpu_, functions_, *relay_, support);
    return measure_tick_us(*timer_, gpu_, *support_);
  }

  std::uint64_t free_bytes() override {
    release_python_memory();
    return gpu_.free_bytes();
  }

  Memory allocate(std::uint64_t bytes) override { return gpu_.allocate(bytes); }
  void apply(std::span<const Task> tasks, Tally* tallies) override {
    support_->apply(tasks, tallies);
  }

  void upload(void* destination, std::string_view bytes) override {
    driver_.check(driver_.cuMemcpyHtoDAsync(address_of(destination), bytes.data(), bytes.size(),
                                            gpu_.stream()),
                  "copying to the GPU");
  }

  void download(void* destination, const void* source, std::size_t bytes) override {
    wait();
    driver_.check(driver_.cuMemcpyDtoHAsync(destination, address_of(source), bytes, gpu_.stream()),
                  "copying from the GPU");
    wait();
  }

  void* find_function(const Module& module, const LaunchPlan& launch) override {
    if (launch.is_python()) {
      load_python_function(launch);
      return nullptr;
    }
    return launch.is_launcher ? launchers_.find(module, launch.symbol)
                              : functions_.find_for(module, launch);
  }

  void encode_tensor_map(const TensorMapPlan& map, void* data, void* descriptor) override {
    encode_tiled_map(driver_, map, data, descriptor);
  }

  std::int64_t blocks_per_sm(void* function, const Geometry& geometry) override {
    int blocks = 0;
    const auto threads =
        static_cast<int>(geometry.block[0] * geometry.block[1] * geometry.block[2]);
    driver_.check_variant(
        driver_.cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &blocks, static_cast<CUfunction>(function), threads, geometry.shared_memory),
        "finding blocks_per_sm");
    return blocks;
  }

  void run(std::size_t program_index, std::span<BoundLaunch> launches) override {
    run_untimed(program_index, launches, false);
  }

  void run_on_poison(std::size_t program_index, std::span<BoundLaunch> launches) override {
    run_untimed(program_index, launches, true);
  }

  void run_before_writes(std::size_t program_index, std::span<BoundLaunch> launches,
                         std::span<const Task> late) override {
    blame(program_index);
    support_->apply(late, nullptr, true);
    launch_all(launches, true);
    gpu_.wait_for_all_streams();
    copy_returned();
    support_->post_beat(program_index, false);
  }

  std::unique_ptr<LayerLoop> make_layer_loop(std::vector<Neighbour>&& neighbours,
                                             std::size_t untimed) override {
    return make_graph_loop(
        {&gpu_, &*support_, &*l2_,
         [this](std::span<BoundLaunch> launches) { launch_all(launches, true); },
         [this](std::size_t program_index) { blame(program_index); }, [this] { copy_returned(); }},
        std::move(neighbours), untimed);
  }

  Capture capture(std::size_t program_index, std::span<BoundLaunch> launches) override {
    blame(program_index);
    const Capture ending = side_streams().capture([&](CUstream stream) {
      try {
        for (BoundLaunch& launch : launches) call_launcher(launch, stream);
      } catch (const LaunchFailure&) {
        // Python raises where a launcher returns a code. How the capture ended says enough.
      }
    });
    returned_.clear();
    support_->post_beat(program_index, false);
    return ending;
  }

  void run_timed(std::size_t program_index, std::span<BoundLaunch> launches) override {
    if (is_launcher(launches)) return time_launcher(program_index, launches);
    const Bits ticket = ++samples_queued_;
    support_->begin_sample(program_index, ++samples_in_batch_,
                           timer_->sees_host_gaps(launches.size()) ? ticket : Bits{0});
    timer_->begin_sample(gpu_.stream());
    const auto end_sample = [&] {
      timer_->end_sample(gpu_.stream(), launches.size());
      std::atomic_ref(relay_->mailbox()->samples_queued).store(ticket);
      last_timed_ = program_index;
    };
    try {
      launch_all(launches);
    } catch (const LaunchFailure&) {
      end_sample();
      throw;
    }
    end_sample();
  }

  std::vector<std::optional<double>> collect_times() override {
    support_->post_beat(last_timed_, false);
    wait();
    auto times = timer_->collect();
    for (std::size_t i = 0; i < times.size(); ++i) {
      if (std::exchange(relay_->mailbox()->gave_up_waiting[i], 0) != 0) times[i].reset();
    }
    samples_in_batch_ = 0;
    return times;
  }

  std::vector<Counters> count(const Strings& words, std::size_t programs,
                              const SetUp& set_up) override {
    if (!profiler_) profiler_ = make_range_profiler(words);
    std::span<BoundLaunch> launches;
    const auto ready = [&](std::size_t program_index) {
      launches = set_up(program_index);
      wait();
    };
    // The host updates the heartbeat here, since a kernel that did so would be counted by the
    // profiler.
    const auto run_alone = [&](std::size_t program_index) {
      relay_->post_from_host(program_index, true);
      launch_all(launches);
      gpu_.wait_for_all_streams();
      relay_->post_from_host(program_index, false);
      returned_.clear();
    };
    return profiler_->collect(ready, run_alone, programs);
  }

  void run_marked(std::span<BoundLaunch> launches) override {
    wait();
    relay_->post_from_host(0, true);
    driver_.library.function<CUresult()>("cuProfilerStart")();
    launch_all(launches);
    gpu_.wait_for_all_streams();
    driver_.library.function<CUresult()>("cuProfilerStop")();
    copy_returned();
  }

  void evict(std::span<const unsigned char> /*memory*/) override { l2_->evict(*support_); }
  void overwrite_cache() override { l2_->overwrite(); }

  void settle() override {
    if (relay_) relay_->relay();
  }

 private:
  void wait() {
    gpu_.wait();
    relay_->relay();
  }

  // A launcher can crash or hang on the host, so the heartbeat must name it before it is called.
  void blame(std::size_t program_index) {
    support_->post_beat(program_index, true);
    wait();
  }

  static bool is_launcher(std::span<BoundLaunch> launches) {
    return launches[0].plan().is_launcher;
  }

  const SideStreams& side_streams() {
    return side_streams_ ? *side_streams_ : side_streams_.emplace(gpu_);
  }

  void run_untimed(std::size_t program_index, std::span<BoundLaunch> launches, bool on_poison) {
    support_->post_beat(program_index, true);
    for (BoundLaunch& launch : launches) {
      if (on_poison) support_->poison_shared_memory();
      if (is_launcher(launches)) wait();  // As in `blame`.
      launch_all({&launch, 1}, &launch != launches.data());
    }
    if (is_launcher(launches)) gpu_.wait_for_all_streams();
    copy_returned();
    support_->post_beat(program_index, false);
  }

  void time_launcher(std::size_t program_index, std::span<BoundLaunch> launches) {
    blame(program_index);
    // The stream is held while the launcher queues its work, so that host gaps do not count. A
    // launcher that synchronises would only wait for that hold to time out, so after two in a
    // row it gets none. One alone may be a library loading its kernels, or Python collecting
    // garbage.
    int& missed = holds_missed_[launches[0].plan().module + launches[0].plan().symbol];
    const Bits ticket = ++samples_queued_;
    support_->begin_sample(program_index, ++samples_in_batch_, missed > 1 ? Bits{0} : ticket);
    timer_->begin_launcher_sample(gpu_.stream());
    // CUPTI sees every stream, but events see only this one.
    if (timer_kind_ == Timer::events) side_streams().fork();
    launch_all(launches);
    if (timer_kind_ == Timer::events) side_streams().join();
    timer_->end_sample(gpu_.stream(), any_launches);
    std::atomic_ref(relay_->mailbox()->samples_queued).store(ticket);
    gpu_.wait_for_all_streams();
    if (missed <= 1)
      missed = relay_->mailbox()->gave_up_waiting[samples_in_batch_ - 1] != 0 ? missed + 1 : 0;
    copy_returned();
    support_->post_beat(program_index, false);
    last_timed_ = program_index;
  }

  int call_launcher(BoundLaunch& launch, CUstream stream) {
    using Launcher = int (*)(void**, CUstream);
    l2_->suspect_pinned_lines();
    if (!launch.plan().is_python())
      return reinterpret_cast<Launcher>(launch.function())(launch.arguments().data(), stream);
    // After an exception, the copies of a graph's earlier layers are void too.
    std::vector<Task> earlier = std::exchange(returned_, {});
    const std::vector<Task> copies = call_python_function(launch, stream).copies;
    returned_ = std::move(earlier);
    // Layers may share their buffers, and the last one's outputs stand.
    for (const Task& copy : copies) {
      std::erase_if(returned_, [&](const Task& other) { return other.data == copy.data; });
      returned_.push_back(copy);
    }
    return 0;
  }

  // What a Python function returned reaches its buffers only after the sample has ended.
  void copy_returned() {
    if (!returned_.empty()) support_->apply(std::exchange(returned_, {}), nullptr);
  }

  // The first launch would otherwise overlap ksweep's own kernel, and its time count the wait.
  void launch_all(std::span<BoundLaunch> launches, bool first_may_overlap = false) {
    for (BoundLaunch& launch : launches) {
      if (launch.plan().is_launcher) {
        if (const int status = call_launcher(launch, gpu_.stream()))
          throw LaunchFailure(fmt::format("the launcher returned {}", status));
        continue;
      }
      auto* function = static_cast<CUfunction>(launch.function());
      LaunchAttributes attributes = launch.plan().attributes;
      attributes.pdl &= first_may_overlap || &launch != launches.data();
      functions_.launch(function, launch.plan().geometry, launch.arguments().data(), gpu_.stream(),
                        attributes);
      if (functions_.may_pin_l2(function)) l2_->suspect_pinned_lines();
    }
  }

  Gpu gpu_;
  const Driver& driver_ = gpu_.driver();
  Functions functions_{driver_};
  HostModules launchers_;
  std::map<std::string, int> holds_missed_;  // By launcher.
  std::vector<Task> returned_;
  Heartbeat* heartbeat_;
  Timer timer_kind_;
  std::unique_ptr<GpuTimer> timer_;
  std::unique_ptr<RangeProfiler> profiler_;
  std::optional<HeartbeatRelay> relay_;
  std::optional<L2Control> l2_;
  std::optional<SupportKernels> support_;
  std::optional<SideStreams> side_streams_;
  Bits samples_queued_ = 0;
  std::int64_t samples_in_batch_ = 0;
  std::size_t last_timed_ = Beat::nobody;
};

}  // namespace

std::unique_ptr<Device> make_cuda_device(Heartbeat& heartbeat, Timer timer) {
  return std::make_unique<CudaDevice>(heartbeat, timer);
}

}  // namespace ksweep
