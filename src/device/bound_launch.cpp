#include "device/bound_launch.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ksweep {
namespace {

std::size_t aligned_to(std::size_t offset, std::size_t step) {
  return (offset + step - 1) / step * step;
}

}  // namespace

BoundLaunch::BoundLaunch(const LaunchPlan& plan, void* function)
    : plan_(&plan), function_(function) {
  std::size_t end = 0;
  for (const ArgumentPlan& member : plan.arguments) {
    offsets_.push_back(aligned_to(end, member.continues_struct ? member.bytes : sizeof(Line)));
    end = offsets_.back() + member.bytes;
  }
  storage_.resize(end / sizeof(Line) + 1);
}

void* BoundLaunch::member(std::size_t position) {
  return reinterpret_cast<unsigned char*>(storage_.data()) + offsets_[position];
}

std::vector<void*> BoundLaunch::arguments() {
  std::vector<void*> pointers;
  pointers.reserve(offsets_.size());
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    if (!plan_->arguments[i].continues_struct) pointers.push_back(member(i));
  }
  return pointers;
}

std::vector<std::size_t> argument_sizes(const LaunchPlan& launch) {
  std::vector<std::size_t> sizes;
  std::size_t end = 0;
  std::size_t alignment = 1;
  for (const ArgumentPlan& member : launch.arguments) {
    if (!member.continues_struct) {
      sizes.emplace_back();
      end = 0;
      alignment = 1;
    }
    end = aligned_to(end, member.bytes) + member.bytes;
    alignment = std::max(alignment, member.bytes);
    sizes.back() = aligned_to(end, alignment);
  }
  return sizes;
}

std::optional<std::string> argument_mismatch(const std::vector<std::size_t>& given,
                                             const std::vector<std::size_t>& taken) {
  if (taken.size() != given.size()) {
    return fmt::format("the kernel takes {}, but \"args\" lists {}",
                       count_of(taken.size(), "argument"), given.size());
  }
  for (std::size_t i = 0; i < taken.size(); ++i) {
    if (taken[i] != given[i])
      return fmt::format("args[{}] has {} bytes, but the kernel takes {} there", i, given[i],
                         taken[i]);
  }
  return std::nullopt;
}

}  // namespace ksweep
