#include "tune/device_threads.hpp"

#include <thread>

namespace ksweep {

DeviceThreads::DeviceThreads(DeviceSlot first, std::span<const DeviceSlot> others) : slots_{first} {
  slots_.insert(slots_.end(), others.begin(), others.end());
}

void DeviceThreads::run(const std::function<bool(std::size_t slot, Lock&)>& step) {
  std::exception_ptr failure;
  const auto work = [&](std::size_t slot) {
    Lock lock(mutex_);
    try {
      while (!failure && step(slot, lock)) {
      }
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
    if (slot > 0) slots_[slot].target->leave_thread();
  };
  {
    std::vector<std::jthread> threads;
    for (std::size_t slot = 1; slot < slots_.size(); ++slot) threads.emplace_back(work, slot);
    work(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ksweep
