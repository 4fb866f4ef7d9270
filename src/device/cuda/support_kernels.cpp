#include "device/cuda/support_kernels.hpp"

#include <algorithm>
#include <array>

namespace ksweep {

static_assert(Device::most_samples_at_once <= mailbox_samples);
static_assert(sizeof(TaskList) + sizeof(void*) <= 4096);

SupportKernels::SupportKernels(const Gpu& gpu, Functions& functions, HeartbeatRelay& relay,
                               const Module& module)
    : gpu_(&gpu),
      functions_(&functions),
      relay_(&relay),
      tasks_(find_own(module, "tasks")),
      read_(find_own(module, "read")),
      post_(find_own(module, "post")),
      begin_sample_(find_own(module, "begin_sample")),
      spin_(functions.find(module, "probe_spin")),
      poison_shared_(find_own(module, "poison_shared")),
      neighbour_(find_own(module, "neighbour")),
      stamp_(find_own(module, "stamp")) {
  functions.allow_shared_memory(poison_shared_, gpu.facts().max_smem);
}

CUfunction SupportKernels::find_own(const Module& module, const std::string& name) const {
  return functions_->find(module, own_kernel_prefix + name);
}

template <typename... Arguments>
void SupportKernels::launch(CUfunction kernel, std::int64_t blocks, std::int64_t threads,
                            Arguments... arguments) {
  std::array<void*, sizeof...(arguments)> pointers = {&arguments...};
  functions_->launch(kernel, {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}}, pointers.data(),
                     gpu_->stream());
}

void SupportKernels::apply(std::span<const Task> tasks, Tally* tallies, bool is_late) {
  // Few enough blocks that their atomic sums stay cheap, and enough to fill the card many times.
  // Late ones must all be resident, and leave room for the dependent launch.
  const Bits most_blocks = is_late ? 4 : gpu_->facts().sm_count * 64;
  constexpr Bits chunks_per_block = Bits{4} * task_threads;
  while (!tasks.empty()) {
    const std::size_t count = std::min<std::size_t>(tasks.size(), tasks_per_launch);
    TaskList list{};
    list.is_late = is_late;
    for (std::size_t i = 0; i < count; ++i) {
      list.tasks[i] = tasks[i];
      const Bits blocks = std::min(chunk_count(tasks[i]) / chunks_per_block + 1, most_blocks);
      list.first_block[i + 1] = list.first_block[i] + static_cast<unsigned>(blocks);
    }
    launch(tasks_, list.first_block[count], task_threads, list, tallies);
    tasks = tasks.subspan(count);
  }
}

void SupportKernels::post_beat(std::size_t program_index, bool running) {
  launch(post_, 1, 1, relay_->mailbox(), relay_->next_beat(program_index, running));
}

void SupportKernels::begin_sample(std::size_t program_index, std::int64_t number, Bits ticket) {
  launch(begin_sample_, 1, number, relay_->mailbox(), relay_->next_beat(program_index, true),
         ticket);
}

void SupportKernels::neighbour(std::span<unsigned char> zeros, std::span<const Task> copies) {
  NeighbourWork work{};
  work.streamed = reinterpret_cast<Chunk*>(zeros.data());
  work.streamed_chunks = zeros.size() / sizeof(Chunk);
  work.copy_count = std::min<unsigned>(copies.size(), copies_per_neighbour);
  apply(copies.subspan(work.copy_count), nullptr);
  for (unsigned i = 0; i < work.copy_count; ++i) {
    work.copies[i] = {reinterpret_cast<Chunk*>(copies[i].data),
                      reinterpret_cast<const Chunk*>(copies[i].other), copies[i].end};
  }
  launch(neighbour_, gpu_->facts().sm_count * 8, neighbour_threads, work);
}

void SupportKernels::stamp(Bits* log) { launch(stamp_, 1, 1, log); }

void SupportKernels::read_zeros(unsigned char* zeros, std::uint64_t bytes) {
  launch(read_, gpu_->facts().sm_count * 4, 512, zeros, Bits{bytes / sizeof(Chunk)});
}

void SupportKernels::poison_shared_memory() {
  const DeviceFacts& facts = gpu_->facts();
  auto words = static_cast<unsigned>(facts.max_smem / 4);
  std::array<void*, 1> arguments = {&words};
  functions_->launch(
      poison_shared_,
      {.grid = {facts.sm_count, 1, 1}, .block = {1024, 1, 1}, .shared_memory = facts.max_smem},
      arguments.data(), gpu_->stream());
}

void SupportKernels::spin(std::int64_t cycles) { launch(spin_, 1, 1, cycles); }

}  // namespace ksweep
