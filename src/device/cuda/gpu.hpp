#pragma once

#include <bit>

#include "device/cuda/driver.hpp"
#include "device/device.hpp"

namespace ksweep {

inline CUdeviceptr address_of(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

/// The first GPU that CUDA_VISIBLE_DEVICES leaves: its facts, its memory and ksweep's stream.
class Gpu {
 public:
  /// Throws MachineError when there is none.
  Gpu();

  const Driver& driver() const { return driver_; }
  DeviceInfo info() const;

  /// Starts the context, which takes a third of a second. The calls below need it.
  void open();

  const DeviceFacts& facts() const { return facts_; }
  CUstream stream() const { return stream_; }
  std::uint64_t free_bytes();

  /// Null when there is no room.
  Memory allocate(std::uint64_t bytes);

  void wait() const { driver_.check(driver_.cuStreamSynchronize(stream_), "waiting for the GPU"); }
  void wait_for_all_streams() const {
    driver_.check(driver_.cuCtxSynchronize(), "waiting for the GPU");
  }

 private:
  std::int64_t attribute(CUdevice_attribute which) const;
  std::string text_of(CUresult (*query)(char*, int, CUdevice)) const;

  Driver driver_;
  int driver_version_ = 0;
  CUdevice device_ = 0;
  DeviceFacts facts_;
  CUstream stream_ = nullptr;
};

}  // namespace ksweep
