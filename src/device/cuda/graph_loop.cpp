#include "device/cuda/graph_loop.hpp"

#include <deque>

#include "support/error.hpp"

namespace ksweep {
namespace {

// The neighbours alone are timed now and then, and the last few of those times count.
constexpr std::size_t least_bare_samples = 5;
constexpr std::size_t samples_per_bare_one = 12;
constexpr std::size_t bare_samples_kept = 31;

constexpr std::size_t most_stamps = 3 * Device::most_samples_at_once;
constexpr double least_added_us = 0.032;

constexpr const char* capture_fix =
    "; queue all its work on the stream that it is given, without waiting, or pass --cache cold";

class GraphLoop : public LayerLoop {
 public:
  GraphLoop(LoopServices services, std::vector<Neighbour> neighbours, std::size_t untimed)
      : services_(std::move(services)),
        gpu_(services_.gpu),
        driver_(&gpu_->driver()),
        neighbours_(std::move(neighbours)),
        untimed_(untimed),
        log_(gpu_->allocate((most_stamps + 1) * sizeof(Bits))) {
    if (!log_) throw MachineError("the GPU's memory ran out; free some and run again");
  }

  ~GraphLoop() override {
    for (const Graph& graph : graphs_) driver_->cuGraphExecDestroy(graph.executable);
  }

  std::size_t add(std::size_t program_index, std::vector<Launches> by_layer) override {
    if (graphs_.empty()) {
      services_.blame(program_index);
      clear_log();
      graphs_.push_back(capture({}));
    }
    if (by_layer[0][0].plan().is_launcher) services_.blame(program_index);
    graphs_.push_back(capture(by_layer));
    if (graphs_.back().nodes == graphs_.front().nodes)
      throw LaunchFailure(std::string("it puts nothing in a CUDA graph") + capture_fix);
    return graphs_.size() - 1;
  }

  void run_timed(std::size_t program_index, std::size_t number) override {
    services_.support->post_beat(program_index, true);
    last_program_ = program_index;
    if (samples_++ % samples_per_bare_one == 0) {
      do {
        replay(0);
      } while (bare_us_.size() + replayed_.size() < least_bare_samples);
    }
    replay(number);
  }

  std::vector<std::optional<double>> collect_times() override {
    if (replayed_.empty()) return {};
    const std::vector<double> periods = read_periods();
    for (std::size_t i = 0; i < periods.size(); ++i) {
      if (replayed_[i] == 0) bare_us_.push_back(periods[i]);
    }
    while (bare_us_.size() > bare_samples_kept) bare_us_.pop_front();
    const double bare_us = middle_mean({bare_us_.begin(), bare_us_.end()});
    std::vector<std::optional<double>> times;
    for (std::size_t i = 0; i < periods.size(); ++i) {
      if (replayed_[i] > 0) times.emplace_back(std::max(periods[i] - bare_us, least_added_us));
    }
    replayed_.clear();
    return times;
  }

 private:
  struct Graph {
    CUgraphExec executable = nullptr;
    std::size_t nodes = 0;
    bool may_pin_l2 = false;
  };

  Bits* log() const { return reinterpret_cast<Bits*>(log_.get()); }

  void clear_log() const {
    driver_->check(driver_->cuMemsetD8Async(address_of(log()), 0, sizeof(Bits), gpu_->stream()),
                   "clearing a log");
  }

  void queue_layers(std::span<Launches> variant) {
    SupportKernels& support = *services_.support;
    for (std::size_t layer = 0; layer < neighbours_.size(); ++layer) {
      if (layer == untimed_) support.stamp(log());
      auto& [hot_writes, launches] = neighbours_[layer];
      if (launches.empty()) {
        support.neighbour(services_.l2->weights_of(layer), hot_writes);
      } else {
        support.apply(hot_writes, nullptr);
        services_.launch(launches);
      }
      if (!variant.empty()) services_.launch(variant[layer]);
    }
    support.stamp(log());
    services_.copy_returned();
  }

  Graph capture(std::span<Launches> variant) {
    services_.l2->weights_of(0);  // Allocating cannot be captured.
    driver_->check(driver_->cuStreamBeginCapture(gpu_->stream(), CU_STREAM_CAPTURE_MODE_RELAXED),
                   "capturing a stream");
    std::string problem;
    try {
      queue_layers(variant);
    } catch (const LaunchFailure& failure) {
      problem = failure.what();
    }
    CUgraph captured = nullptr;
    CUresult result = driver_->cuStreamEndCapture(gpu_->stream(), &captured);
    Graph graph{.may_pin_l2 = services_.l2->suspects_pinned_lines()};
    if (result == CUDA_SUCCESS) {
      driver_->cuGraphGetNodes(captured, nullptr, &graph.nodes);
      result = driver_->cuGraphInstantiateWithFlags(&graph.executable, captured, 0);
      driver_->cuGraphDestroy(captured);
    }
    if (result != CUDA_SUCCESS) problem = driver_->describe(result);
    if (problem.empty()) return graph;
    throw LaunchFailure("it cannot be captured in a CUDA graph (" + problem + ")" + capture_fix);
  }

  void replay(std::size_t number) {
    services_.l2->evict(*services_.support);
    driver_->check_variant(driver_->cuGraphLaunch(graphs_[number].executable, gpu_->stream()),
                           "launching its graph");
    if (graphs_[number].may_pin_l2) services_.l2->suspect_pinned_lines();
    replayed_.push_back(number);
  }

  // The length of a layer in each replay.
  std::vector<double> read_periods() {
    services_.support->post_beat(last_program_, false);
    gpu_->wait();
    std::vector<Bits> stamps(2 * replayed_.size());
    driver_->check(driver_->cuMemcpyDtoHAsync(stamps.data(), address_of(log() + 1),
                                              stamps.size() * sizeof(Bits), gpu_->stream()),
                   "copying from the GPU");
    clear_log();
    gpu_->wait();
    std::vector<double> periods;
    for (std::size_t i = 0; i < stamps.size(); i += 2) {
      periods.push_back(static_cast<double>(stamps[i + 1] - stamps[i]) / 1e3 /
                        static_cast<double>(neighbours_.size() - untimed_));
    }
    return periods;
  }

  LoopServices services_;
  Gpu* gpu_;
  const Driver* driver_;
  std::vector<Neighbour> neighbours_;
  std::size_t untimed_;
  Memory log_;
  std::vector<Graph> graphs_;          // The first is bare: it has no variant.
  std::vector<std::size_t> replayed_;  // Since the times were last collected.
  std::deque<double> bare_us_;
  std::size_t samples_ = 0;
  std::size_t last_program_ = Beat::nobody;
};

}  // namespace

std::unique_ptr<LayerLoop> make_graph_loop(LoopServices services, std::vector<Neighbour> neighbours,
                                           std::size_t untimed) {
  return std::make_unique<GraphLoop>(std::move(services), std::move(neighbours), untimed);
}

}  // namespace ksweep
