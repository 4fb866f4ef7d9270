#pragma once

#include "worker/buffer_set.hpp"
#include "worker/memory_pool.hpp"
#include "worker/tallies.hpp"

namespace ksweep {

inline constexpr std::uint64_t guard_bytes = 32 << 10;

/// The part of a guard zone that is cheap enough to check after every launch.
inline constexpr std::uint64_t near_guard_bytes = 512;

/// What guard zones hold. No one value spoils every stray read and shows every stray write: a
/// maximum ignores NaN, and NaN stays the same when it is added to.
enum class GuardFill {
  usual,     ///< NaN beside inputs, and ordinary numbers beside what is written.
  largest,   ///< Huge numbers beside inputs, and NaN beside the rest.
  smallest,  ///< The same, but negative.
};

/// One shape's memory: the guarded buffers that programs run on, their starting contents, and the
/// reference's outputs.
class Workspace {
 public:
  /// Throws OutOfMemory.
  Workspace(Device& device, Tallies& tallies, MemoryPool& pool, ShapePlan plan);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  Device& device() const { return *device_; }
  const ShapePlan& plan() const { return plan_; }
  const std::vector<BufferPlan>& buffers() const { return plan_.buffers; }

  BufferSet live() const { return {live_.get() + shift_, &live_layout_}; }
  BufferSet pristine() const { return {masters_.get(), &pristine_layout_}; }
  BufferSet expected() const {
    return {masters_.get() + pristine_layout_.bytes, &expected_layout_};
  }

  /// Gives a buffer its starting contents, or poison where it has none.
  Task restore(std::size_t buffer, const BufferSet& set) const;
  /// The same for every buffer that programs may write.
  void restore_writable(const BufferSet& set) const;

  /// Tasks that write the hot buffers, as the kernel before would.
  std::vector<Task> hot_writes(const BufferSet& set) const;

  /// More memory for this shape. Throws OutOfMemory.
  Memory borrow(std::uint64_t bytes) const;

  /// Tasks that fill `bytes` of the zones before and after a buffer.
  std::array<Task, 2> guards(std::size_t buffer, const BufferSet& set, std::uint64_t bytes) const;
  void lay_guards(const BufferSet& set, std::uint64_t bytes) const;
  void set_guard_fill(GuardFill fill);

  /// Moves the live buffers to other addresses, or back. Only the inputs keep their contents.
  void move();

  /// Zeroes what masks hide of the outputs.
  void blank_masked(const BufferSet& set) const;

  std::vector<std::int64_t> read_yields() const;

  Tallies& tallies() const { return *tallies_; }
  std::vector<Tally> tally(std::vector<Task> tasks) const { return tallies_->of(std::move(tasks)); }

  /// A checksum of the stored inputs and expected outputs, which a stray write could reach.
  Bits master_checksum() const;

 private:
  std::uint64_t live_bytes() const;
  std::uint64_t master_bytes() const { return pristine_layout_.bytes + expected_layout_.bytes; }

  Device* device_;
  Tallies* tallies_;
  MemoryPool* pool_;
  ShapePlan plan_;
  Layout live_layout_;
  Layout pristine_layout_;
  Layout expected_layout_;
  Memory live_;
  Memory masters_;
  std::uint64_t shift_ = 0;
  GuardFill guard_fill_ = GuardFill::usual;
};

}  // namespace ksweep
