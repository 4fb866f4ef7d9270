#include "worker/cache_keeper.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ksweep {
namespace {

constexpr std::size_t least_sets = 4;
constexpr std::size_t most_sets = 1024;

bool has_drifted(const BufferPlan& buffer, const Tally& now, const Tally& allowed) {
  // Subnormals are normal in narrow formats, so only wider ones count them as drift. A value that
  // keeps shrinking ends as a subnormal or as zero.
  const bool has_wide_exponent = exponent_bias(format_of(buffer.type)) >= 127;
  const auto tiny = [](const Tally& tally) {
    return tally.counts[subnormals] + tally.counts[zeros];
  };
  return now.counts[non_finite] > allowed.counts[non_finite] ||
         (has_wide_exponent && now.counts[subnormals] > allowed.counts[subnormals]) ||
         tiny(now) > tiny(allowed) + buffer.elements / 100;
}

}  // namespace

CacheKeeper::CacheKeeper(Workspace& workspace, Loader& loader, const DeviceFacts& device)
    : workspace_(&workspace),
      device_(&workspace.device()),
      mode_(workspace.plan().cache),
      rotation_layout_(workspace.buffers(), near_guard_bytes) {
  if (mode_ == CacheMode::steady) allocate_rotation(device);
  if (mode_ == CacheMode::layer) allocate_layers(loader, device);
  for (std::size_t i = 0; i < workspace.buffers().size(); ++i) {
    if (workspace.buffers()[i].reset) reset_.push_back(i);
  }
  watch_in_place_buffers();
}

void CacheKeeper::allocate_rotation(const DeviceFacts& device) {
  const std::uint64_t one_set = std::max<std::uint64_t>(rotation_layout_.bytes, 1);
  const std::uint64_t available = device_->free_bytes();
  cache_bytes_ = device.l2_bytes / sizeof(Chunk) * sizeof(Chunk);
  sets_ = std::min(std::clamp<std::uint64_t>(2 * cache_bytes_ / one_set + 1, least_sets, most_sets),
                   available / 2 / one_set);
  if (sets_ > 0) rotation_ = device_->allocate(sets_ * one_set + 2 * guard_bytes);
  stand_in_ = device_->allocate(cache_bytes_ + sizeof(Tally));
  if (!rotation_ || !stand_in_) throw OutOfMemory(2 * one_set, available);
}

void CacheKeeper::allocate_layers(Loader& loader, const DeviceFacts& device) {
  sets_ = Layers::sets_wanted(device, rotation_layout_.bytes);
  rotation_ = workspace_->borrow(sets_ * rotation_layout_.bytes + 2 * guard_bytes);
  // As in an engine, weights and state are a layer's own, and all layers use the same activations.
  layer_layouts_.assign(sets_, rotation_layout_);
  std::vector<BufferSet> sets;
  for (std::size_t set = 0; set < sets_; ++set) {
    for (std::size_t i = 0; i < workspace_->buffers().size(); ++i) {
      const BufferPlan& buffer = workspace_->buffers()[i];
      if (buffer.is_hot || (buffer.fill == FillKind::none && !buffer.reset))
        layer_layouts_[set].offsets[i] += (sets_ - 1 - set) * rotation_layout_.bytes;
    }
    sets.push_back({set_at(set).base, &layer_layouts_[set]});
  }
  layers_.emplace(*workspace_, loader, device, std::move(sets));
}

// Rotation alone is not enough: a kernel that touches only part of its buffers would find that
// part cached at its next turn. So each lap starts with a flush, and then leaves as large a share
// of the cache dirty as a long run of this kernel would.
void CacheKeeper::start_lap() {
  std::vector<Task> wipes;
  for (std::size_t set = 0; set < sets_ && launch_ > 0; ++set) {
    for (std::size_t i = 0; i < workspace_->buffers().size(); ++i) add_wipe(i, set_at(set), wipes);
  }
  device_->apply(wipes, nullptr);
  device_->evict(timed_memory());
  double written = 0;
  for (const BufferPlan& buffer : workspace_->buffers()) {
    if (buffer.role != Role::in) written += static_cast<double>(buffer.bytes());
  }
  const double share = written / std::max<double>(rotation_layout_.bytes, 1);
  const auto dirty =
      static_cast<std::uint64_t>(share * cache_bytes_ / sizeof(Chunk)) * sizeof(Chunk);
  const Task read_rest{
      .kind = TaskKind::checksum, .data = stand_in_.get() + dirty, .end = cache_bytes_ - dirty};
  // Nobody reads the sum, and the workspace's tallies are in use.
  auto* const unused = reinterpret_cast<Tally*>(stand_in_.get() + cache_bytes_);
  device_->apply({{set_bytes(stand_in_.get(), dirty, 0), read_rest}}, unused);
}

void CacheKeeper::watch_in_place_buffers() {
  const auto& buffers = workspace_->buffers();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const BufferPlan& buffer = buffers[i];
    if (buffer.role != Role::inout || buffer.reset || !is_float(format_of(buffer.type))) continue;
    std::vector<Task> tasks = {element_task(TaskKind::census, buffer, workspace_->pristine()[i])};
    if (workspace_->plan().verifies()) {
      tasks.push_back(element_task(TaskKind::census, buffer, workspace_->expected()[i]));
    }
    Tally allowed;
    for (const Tally& tally : workspace_->tally(tasks)) {
      for (int slot = 0; slot < count_slots; ++slot) {
        allowed.counts[slot] = std::max(allowed.counts[slot], tally.counts[slot]);
      }
    }
    watched_.push_back({i, allowed});
  }
}

BufferSet CacheKeeper::set_at(std::size_t launch) const {
  if (!rotation_) return workspace_->live();
  return {rotation_.get() + guard_bytes + launch % sets_ * rotation_layout_.bytes,
          &rotation_layout_};
}

std::span<const unsigned char> CacheKeeper::timed_memory() const {
  return {set_at(0).base, sets_ * set_at(0).layout->bytes};
}

void CacheKeeper::begin_batch() {
  launch_ = 0;
  if (!rotation_) {
    workspace_->restore_writable(workspace_->live());
    return;
  }
  // The checks after a batch mend the inputs and the guard zones.
  if (layers_ && std::exchange(has_filled_layers_, true)) {
    for (const BufferSet& set : layers_->sets()) workspace_->restore_writable(set);
    return;
  }
  workspace_->lay_guards(set_at(0), near_guard_bytes);
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < workspace_->buffers().size(); ++i) {
    tasks.push_back(workspace_->restore(i, set_at(0)));
  }
  device_->apply(tasks, nullptr);
  for (std::size_t done = 1; done < sets_; done *= 2) {
    const std::uint64_t bytes = std::min(done, sets_ - done) * rotation_layout_.bytes;
    device_->apply({{copy_bytes(set_at(done).base, set_at(0).base, bytes)}}, nullptr);
  }
}

BufferSet CacheKeeper::before_launch(std::size_t program_index) {
  if (mode_ == CacheMode::cold || layers_) device_->evict(timed_memory());
  if (layers_) layers_->run_neighbours(program_index, next_set());
  if (mode_ == CacheMode::steady && launch_ % sets_ == 0) start_lap();
  if (mode_ == CacheMode::memset) device_->overwrite_cache();
  return next_set();
}

BufferSet CacheKeeper::next_set() const {
  return layers_ ? layers_->sets().back() : set_at(launch_);
}

bool CacheKeeper::is_reset(std::size_t buffer) const {
  return std::find(reset_.begin(), reset_.end(), buffer) != reset_.end();
}

// No variant may gain from what an earlier launch left in an output or in scratch.
void CacheKeeper::add_wipe(std::size_t buffer, const BufferSet& set,
                           std::vector<Task>& tasks) const {
  const BufferPlan& plan = workspace_->buffers()[buffer];
  if (workspace_->plan().checks_samples && plan.fill == FillKind::none && !is_reset(buffer))
    tasks.push_back(set_bytes(set[buffer], plan.bytes(), 0xFF));
}

bool CacheKeeper::repeats_itself() const {
  for (std::size_t i = 0; i < workspace_->buffers().size(); ++i) {
    const BufferPlan& buffer = workspace_->buffers()[i];
    const bool holds_state = buffer.role == Role::inout ||
                             (buffer.role == Role::scratch && buffer.fill != FillKind::none);
    if (holds_state && !is_reset(i) && !(layers_ && buffer.is_hot)) return false;
  }
  return !has_own_neighbours();
}

std::vector<BufferSet> CacheKeeper::used_sets() const {
  std::vector<BufferSet> sets;
  if (layers_) return layers_->sets();
  for (std::size_t i = 0; i < std::min(launch_, sets_); ++i) sets.push_back(set_at(i));
  return sets;
}

// After the launch, so that the next flush covers it.
void CacheKeeper::after_launch(const ProgramPlan& program) {
  std::vector<Task> tasks;
  for (const BufferSet& set : layers_ ? layers_->sets() : std::vector{set_at(launch_)}) {
    for (const std::size_t buffer : reset_) tasks.push_back(workspace_->restore(buffer, set));
    for (std::size_t i = 0; i < workspace_->buffers().size() && mode_ != CacheMode::steady; ++i) {
      const bool is_shared = set.base != next_set().base && set[i] == next_set()[i];
      if (is_given(program, i) && !is_shared) add_wipe(i, set, tasks);
    }
  }
  device_->apply(tasks, nullptr);
  ++launch_;
}

bool CacheKeeper::found_drift() {
  if (watched_.empty()) return false;
  const auto& buffers = workspace_->buffers();
  std::vector<Task> tasks;
  for (const auto& [buffer, allowed] : watched_) {
    tasks.push_back(element_task(TaskKind::census, buffers[buffer],
                                 (layers_ ? next_set() : set_at(0))[buffer]));
  }
  const std::vector<Tally> tallies = workspace_->tally(tasks);
  std::vector<Watched> sound;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const BufferPlan& buffer = buffers[watched_[i].buffer];
    if (!has_drifted(buffer, tallies[i], watched_[i].allowed)) {
      sound.push_back(watched_[i]);
      continue;
    }
    reset_.push_back(watched_[i].buffer);
    warnings_.push_back(fmt::format(
        "\"{}\" drifts to infinities or denormals over repeated launches, so it is reset before "
        "each; \"reset\": true does that from the start",
        buffer.name));
  }
  watched_ = std::move(sound);
  return watched_.size() < tallies.size();
}

}  // namespace ksweep
