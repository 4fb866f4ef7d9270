#pragma once

#include "worker/workspace.hpp"

namespace ksweep {

/// Whether compute-sanitizer watches this process.
bool runs_under_sanitizer();

/// Copies of the live buffers, each an allocation of its own. A sanitizer knows only allocations,
/// and takes a read in a guard zone for a good one.
class ExactBuffers {
 public:
  /// Throws OutOfMemory.
  explicit ExactBuffers(Workspace& workspace);

  BufferSet set() const { return {memory_.front().get(), &layout_}; }
  void copy_in() const { copy(workspace_->live(), set()); }
  void copy_back() const { copy(set(), workspace_->live()); }

 private:
  void copy(const BufferSet& from, const BufferSet& to) const;

  Workspace* workspace_;
  std::vector<Memory> memory_;
  Layout layout_;
};

}  // namespace ksweep
