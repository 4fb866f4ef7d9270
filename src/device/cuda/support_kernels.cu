// ksweep's own kernels. The build puts elements.hpp, tasks.hpp and support_launch.hpp ahead of this
// text, and NVRTC compiles it for the card at hand. Their names start with `own_kernel_prefix`.

namespace ksweep {

template <typename Number>
__device__ void add_from_warp(Number* total, Number value) {
  if (!__any_sync(~0U, value != 0)) return;
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0U, value, step);
  if (threadIdx.x % 32 == 0) atomicAdd(total, value);
}

__device__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

__device__ Bits now_ns() {
  Bits time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

extern "C" __global__ void __launch_bounds__(task_threads, 3)
    ksweep_7c1f9a52_tasks(const __grid_constant__ TaskList list, Tally* tallies) {
  if (list.is_late) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    for (const Bits start = now_ns(); now_ns() - start < 300'000;) {
    }
  }
  unsigned position = 0;
  while (blockIdx.x >= list.first_block[position + 1]) ++position;
  const Task& task = list.tasks[position];
  const Bits block = blockIdx.x - list.first_block[position];
  const Bits blocks = list.first_block[position + 1] - list.first_block[position];
  const Bits chunks = chunk_count(task);
  const Bits stride = blocks * task_threads;
  const bool reads_data = task.kind >= TaskKind::expect_pattern;

  Tally own;
  for (Bits chunk = block * task_threads + threadIdx.x; chunk < chunks; chunk += stride) {
    // One chunk per thread in flight is too little to keep the memory busy.
    if (const Bits next = chunk + stride; next < chunks && task.kind != TaskKind::compare_rows) {
      if (reads_data) prefetch(task.data + next * sizeof(Chunk));
      if (reads_other(task.kind)) prefetch(task.other + next * sizeof(Chunk));
    }
    run_chunk(task, chunk, own);
  }
  if (!reads_data) return;

  Tally& total = tallies[task.tally];
#pragma unroll
  for (int i = 0; i < count_slots; ++i) add_from_warp(&total.counts[i], own.counts[i]);
  add_from_warp(&total.squared_error, own.squared_error);
  add_from_warp(&total.squared_expected, own.squared_expected);
  if (own.example != 0 && atomicCAS(&total.example, 0, own.example) == 0) {
    total.got = own.got;
    total.expected = own.expected;
  }
}

// Reading leaves clean lines, so the timed kernel pays for no write-back.
extern "C" __global__ void ksweep_7c1f9a52_read(uint4* zeros, Bits count) {
  unsigned seen = 0;
#pragma unroll 4
  for (Bits i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const uint4 value = __ldcg(zeros + i);
    seen |= value.x | value.y | value.z | value.w;
  }
  if (seen != 0) zeros->x = 0;  // Never true; it keeps the loads.
}

// Stands for the projection before a kernel in a layer: it reads weights, and writes activations.
extern "C" __global__ void __launch_bounds__(neighbour_threads, 8)
    ksweep_7c1f9a52_neighbour(const __grid_constant__ NeighbourWork work) {
  const unsigned first = blockIdx.x * neighbour_threads + threadIdx.x;
  const unsigned stride = gridDim.x * neighbour_threads;
  // Its values are loaded early, as a projection's are at hand when it ends.
  for (unsigned i = 0; i < work.copy_count; ++i) {
    if (first * sizeof(Chunk) < work.copies[i].bytes) prefetch(work.copies[i].from + first);
  }
  Bits seen = 0;
#pragma unroll 4
  for (unsigned i = first; i < static_cast<unsigned>(work.streamed_chunks); i += stride) {
    const Chunk value = work.streamed[i];
    seen |= value.low | value.high;
  }
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");  // As before an epilogue.
#endif
  if (seen != 0) work.streamed->low = 0;  // Never true; it keeps the loads.
  for (unsigned i = 0; i < work.copy_count; ++i) {
    const auto [to, from, bytes] = work.copies[i];
    const Bits chunks = bytes / sizeof(Chunk);
    for (Bits chunk = first; chunk < chunks; chunk += stride) to[chunk] = from[chunk];
    if (first < bytes % sizeof(Chunk))
      reinterpret_cast<char*>(to + chunks)[first] =
          reinterpret_cast<const char*>(from + chunks)[first];
  }
}

// The log's first word counts the times after it.
extern "C" __global__ void ksweep_7c1f9a52_stamp(Bits* log) {
  const Bits time = now_ns();
  log[++log[0]] = time;
}

extern "C" __global__ void ksweep_7c1f9a52_post(volatile Mailbox* mailbox, Bits beat) {
  mailbox->beat = beat;
}

// Each block takes all of an SM's shared memory, and leaves NaN in it.
extern "C" __global__ void ksweep_7c1f9a52_poison_shared(unsigned words) {
  extern __shared__ unsigned shared[];
  for (unsigned i = threadIdx.x; i < words; i += blockDim.x)
    static_cast<volatile unsigned*>(shared)[i] = ~0U;
}

// Marks the start of a sample. It is launched with the sample's number + 1 threads, so the number
// can be read from its profiler record. With `wait_for`, it holds the stream until the host has
// queued the whole sample.
extern "C" __global__ void ksweep_7c1f9a52_begin_sample(volatile Mailbox* mailbox, Bits beat,
                                                        Bits wait_for) {
  if (threadIdx.x != 0) return;
  constexpr Bits patience_ns = 20'000'000;
  const Bits start = now_ns();
  while (wait_for != 0 && mailbox->samples_queued < wait_for) {
    if (now_ns() - start > patience_ns) {
      mailbox->gave_up_waiting[blockDim.x - 1] = 1;
      break;
    }
  }
  mailbox->beat = beat;
}

// It is timed as a variant is, so its name lacks the prefix of ksweep's housekeeping.
extern "C" __global__ void probe_spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

}  // namespace ksweep
