#pragma once

// Asynchronous copies into shared memory, and the barriers that hand stages from a producer warp to
// its consumers. Shared memory is addressed by its 32-bit offset.

#include <cstdint>

// Where a bulk copy lands. Naming a cluster makes it a slow system call on sm_120, but PTX has the
// other form only from CUDA 12.8 on.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define KERNELS_OWN_SHARED ".shared::cta"
#else
#define KERNELS_OWN_SHARED ".shared::cluster"
#endif

struct alignas(128) TensorMap {
  uint64_t opaque[16];

  __device__ void prefetch() const { asm volatile("prefetch.tensormap [%0];" ::"l"(this)); }

  __device__ void prefetch_box(int column, int row, int plane) const {
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(this),
                 "r"(column), "r"(row), "r"(plane));
  }

  // Leaves out what lies past the tensor's ends. Keep `from` as it is until `wait_for_stores`.
  __device__ void store_box(uint32_t from, int column, int row, int plane) const {
    asm volatile(
        "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
        "cp.async.bulk.commit_group;" ::"l"(this),
        "r"(column), "r"(row), "r"(plane), "r"(from)
        : "memory");
  }
};

__device__ inline void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// Each thread calls this between its writes to shared memory and TMA's or wgmma's use of it.
__device__ inline void fence_async_reads() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline uint32_t shared_offset(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

// Writes zeros, and reads nothing, unless `is_inside`.
template <int BYTES>
__device__ inline void copy_async(uint32_t to, const void* from, bool is_inside = true) {
  if constexpr (BYTES == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(is_inside ? 16 : 0)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from), "n"(BYTES),
                 "r"(is_inside ? BYTES : 0)
                 : "memory");
  }
}

// Copies 16 bytes, and has L2 fetch the 256 around them, for the copies that follow.
__device__ inline void copy_async_reading_ahead(uint32_t to, const void* from) {
  asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(to), "l"(from)
               : "memory");
}

__device__ inline void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

__device__ inline void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

struct Barrier {
  uint64_t state;

  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_offset(this)), "r"(arrivals)
                 : "memory");
#if __CUDA_ARCH__ >= 900
    fence_async_reads();
#endif
  }

  __device__ void arrive() {
    asm volatile(
        "{.reg .b64 state; mbarrier.arrive.shared.b64 state, [%0];}" ::"r"(shared_offset(this))
        : "memory");
  }

  // Arrives once this thread's copy_async calls so far have landed.
  __device__ void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_offset(this))
                 : "memory");
  }

  __device__ void wait(int parity) {
    for (int is_done = 0; is_done == 0;) {
      asm volatile(
#if __CUDA_ARCH__ >= 900
          "{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
#else
          "{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
#endif
          : "=r"(is_done)
          : "r"(shared_offset(this)), "r"(parity)
          : "memory");
    }
  }

  // The rest needs sm_90. The phase also waits for this many bytes from the copies below.
  __device__ void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_offset(this)),
                 "r"(bytes)
                 : "memory");
  }

  __device__ void copy_bulk(uint32_t to, const void* from, int bytes) {
    asm volatile("cp.async.bulk" KERNELS_OWN_SHARED
                 ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(shared_offset(this))
                 : "memory");
  }

  // For data that is read once, which should not push the rest out of L2.
  __device__ void stream_box(uint32_t to, const TensorMap& map, int column, int row) {
    asm volatile(
        "{.reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;"
        "cp.async.bulk.tensor.2d" KERNELS_OWN_SHARED
        ".global.mbarrier::complete_tx::bytes.L2::cache_hint"
        " [%0], [%1, {%2, %3}], [%4], policy;}" ::"r"(to),
        "l"(&map), "r"(column), "r"(row), "r"(shared_offset(this))
        : "memory");
  }

  __device__ void copy_box(uint32_t to, const TensorMap& map, int column, int row) {
    asm volatile("cp.async.bulk.tensor.2d" KERNELS_OWN_SHARED
                 ".global.mbarrier::complete_tx::bytes [%0], [%1, "
                 "{%2, %3}], [%4];" ::"r"(to),
                 "l"(&map), "r"(column), "r"(row), "r"(shared_offset(this))
                 : "memory");
  }

  __device__ void copy_box(uint32_t to, const TensorMap& map, int column, int row, int plane) {
    asm volatile("cp.async.bulk.tensor.3d" KERNELS_OWN_SHARED
                 ".global.mbarrier::complete_tx::bytes [%0], [%1, "
                 "{%2, %3, %4}], [%5];" ::"r"(to),
                 "l"(&map), "r"(column), "r"(row), "r"(plane), "r"(shared_offset(this))
                 : "memory");
  }
};

// A place in a ring of stages. A consumer waits on `parity`; a producer on the other, which a new
// barrier grants at once.
struct RingPosition {
  int stage = 0;
  int parity = 0;

  __device__ void advance(int stages) {
    if (++stage < stages) return;
    stage = 0;
    parity ^= 1;
  }
};
