#include "worker/tallies.hpp"

#include "support/error.hpp"
#include "worker/buffer_set.hpp"

namespace ksweep {

Tally* Tallies::fresh(std::size_t count) {
  if (count > capacity_ || !memory_) {
    capacity_ = std::max<std::size_t>(count, 8192);
    memory_ = device_->allocate(capacity_ * sizeof(Tally) + sizeof(Chunk));
    if (!memory_) throw MachineError("the device's memory ran out; free some and run again");
  }
  count_ = count;
  device_->apply({{set_bytes(memory_.get(), count * sizeof(Tally), 0)}}, nullptr);
  return reinterpret_cast<Tally*>(memory_.get());
}

std::vector<Tally> Tallies::read() const {
  // At least one is read, so that the call always waits for the device.
  std::vector<Tally> tallies(std::max<std::size_t>(count_, 1));
  device_->download(tallies.data(), memory_.get(), tallies.size() * sizeof(Tally));
  tallies.resize(count_);
  return tallies;
}

std::vector<Tally> Tallies::of(std::vector<Task> tasks) {
  for (unsigned i = 0; i < tasks.size(); ++i) tasks[i].tally = i;
  device_->apply(tasks, fresh(tasks.size()));
  return read();
}

}  // namespace ksweep
