#include "model/dims.hpp"

#include <algorithm>
#include <numeric>

namespace ksweep {

bool Dims::is_dense() const {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](std::size_t a, std::size_t b) { return strides[a] < strides[b]; });
  std::int64_t filled = 1;
  for (const std::size_t axis : order) {
    if (sizes[axis] > 1 && strides[axis] != filled) return false;
    filled *= sizes[axis];
  }
  return true;
}

std::string Dims::occupied(std::uint64_t span) const {
  std::string marks(span, '\0');
  if (span == 0) return marks;
  marks[0] = 1;
  std::int64_t end = 1;
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    // Backwards, so that no mark of this axis is taken for one of those before.
    for (std::int64_t place = end; place-- > 0;) {
      for (std::int64_t i = 1; marks[place] != 0 && i < sizes[axis]; ++i)
        marks[place + i * strides[axis]] = 1;
    }
    end += (sizes[axis] - 1) * strides[axis];
  }
  return marks;
}

Dims dims_of(const Buffer& buffer, const Scope& scope, std::int64_t unknown) {
  const auto value_of = [&](const Formula& formula) {
    const std::int64_t value = formula.is_known(scope) ? formula.integer(scope) : unknown;
    if (value < 0) formula.fail(scope, fmt::format("it is {}; make it 0 or more", value));
    return value;
  };
  Dims dims;
  if (buffer.dims.empty()) dims.sizes = {value_of(buffer.size)};
  for (const Formula& size : buffer.dims) dims.sizes.push_back(value_of(size));
  for (const Formula& stride : buffer.strides) dims.strides.push_back(value_of(stride));
  if (!dims.strides.empty()) return dims;
  dims.strides.assign(dims.sizes.size(), 1);
  for (std::size_t axis = dims.sizes.size(); --axis > 0;) {
    if (__builtin_mul_overflow(dims.strides[axis], dims.sizes[axis], &dims.strides[axis - 1]))
      buffer.size.fail(scope, "overflow: it has too many elements; make it smaller");
  }
  return dims;
}

}  // namespace ksweep
