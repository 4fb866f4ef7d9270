#include "worker/client/session.hpp"

#include <elf.h>

namespace ksweep {
namespace {

bool is_cubin(std::string_view image) {
  Elf64_Ehdr header = {};
  image.copy(reinterpret_cast<char*>(&header), sizeof header);
  return image.starts_with(ELFMAG) && header.e_machine == EM_CUDA;
}

}  // namespace

Session::Session(DeviceKind kind, const TargetOptions& options, TimeLedger& ledger)
    : kind_(kind), options_(options), ledger_(&ledger) {
  const auto phase = ledger.phase("starting the device");
  worker_ = new_worker();
  device_ = worker_->device();
}

// Events leave CUPTI to the counters, or to a profiler around this process.
Timer Session::timer() const {
  const bool lends_cupti = options_.timer == Timer::cupti && (counts_ || options_.in_foreground);
  return lends_cupti ? Timer::events : options_.timer;
}

std::unique_ptr<Worker> Session::new_worker() {
  TargetOptions options = options_;
  options.timer = timer();
  if (python_files_.empty()) {
    return options.in_foreground ? make_local_worker(kind_, options.timer)
                                 : make_worker_process(kind_, options);
  }
  const auto start = [&] { return make_python_worker(kind_, options, python_files_); };
  if (options.in_foreground || !options.wrapper.empty()) return start();
  if (!spare_) spare_ = start();
  return std::exchange(spare_, start());
}

void Session::use_python(const Strings& files) {
  const bool was_native = python_files_.empty();
  for (const std::string& file : files) {
    if (!contains(python_files_, file)) python_files_.push_back(file);
  }
  if (!was_native || python_files_.empty()) return;
  options_.wrapper.empty() ? stop_worker() : forget_worker();
  worker_ = new_worker();
}

Worker& Session::started_worker() {
  if (worker_started_) return *worker_;
  const auto phase = ledger_->phase("starting the device");
  if (!worker_) worker_ = new_worker();
  stopping_.reset();  // Its memory may be needed.
  Request request{.kind = Request::Kind::start, .timer = timer()};
  if (support_.valid()) {
    const auto waiting = ledger_->phase("waiting for the compiler");
    const Build& support = wait_for(support_);
    if (!support.module) {
      throw MachineError("NVRTC cannot build for this GPU; install a toolkit that supports it:\n{}",
                         support.error);
    }
    request.modules = {*support.module};
  }
  const double tick_us = worker_->call(std::move(request), {}).tick_us;
  if (!counts_) tick_us_ = tick_us;
  worker_started_ = true;
  return *worker_;
}

std::string Session::copy_of_module(const std::string& digest, const std::string& owner) {
  const Module& module = *modules_.at(digest);
  // A cubin keeps its variables in sections of this name. Most have none.
  if (is_cubin(module.image) && module.image.find(".nv.global") == std::string::npos) return digest;
  std::string name = digest + "/" + owner;
  if (!modules_.contains(name))
    modules_[name] = std::make_shared<const Module>(Module{name, module.image, module.may_pin_l2});
  return name;
}

void Session::forget_worker() {
  worker_.reset();
  worker_started_ = false;
  held_slots_ = 0;
}

void Session::leave_thread() {
  forget_worker();
  spare_.reset();
}

void Session::stop_worker() {
  if (worker_) worker_->stop();
  stopping_ = std::move(worker_);
  forget_worker();
}

void Session::use_for_counting(bool counts) {
  if (std::exchange(counts_, counts) != counts) stop_worker();
}

Reply Session::call_without_shape(Request request) {
  try {
    return started_worker().call(std::move(request), modules_);
  } catch (const WorkerLost&) {
    forget_worker();
    throw;
  }
}

Reply Session::send_shape(std::size_t slot) {
  const auto phase = ledger_->phase("inputs and reference");
  Reply reply =
      call_without_shape({.kind = Request::Kind::prepare, .shape = plans_[slot], .slot = slot});
  held_slots_ = reply.skipped.empty() ? slot + 1 : slot;
  return reply;
}

void Session::restore_shapes() {
  while (held_slots_ < plans_.size()) {
    std::string problem;
    try {
      problem = send_shape(held_slots_).skipped;
    } catch (const WorkerLost& lost) {
      problem = lost.outcome.detail;
    }
    if (!problem.empty()) throw MachineError("the shape cannot be set up again: {}", problem);
  }
}

Reply Session::prepare(std::size_t slot, ShapePlan plan) {
  plans_.resize(slot);
  restore_shapes();
  plans_.push_back(std::move(plan));
  Reply reply = send_shape(slot);
  plans_.resize(held_slots_);
  return reply;
}

Reply Session::call(Request request) {
  restore_shapes();
  return call_without_shape(std::move(request));
}

}  // namespace ksweep
