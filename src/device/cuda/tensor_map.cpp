#include "device/cuda/tensor_map.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "device/device.hpp"

namespace ksweep {
namespace {

static_assert(sizeof(CUtensorMap) == tensor_map_bytes);

// Beyond its width, the type matters only to reductions.
CUtensorMapDataType map_type(ElementType type) {
  static const std::map<ElementType, CUtensorMapDataType> wide = {
      {ElementType::f64, CU_TENSOR_MAP_DATA_TYPE_FLOAT64},
      {ElementType::f32, CU_TENSOR_MAP_DATA_TYPE_FLOAT32},
      {ElementType::f16, CU_TENSOR_MAP_DATA_TYPE_FLOAT16},
      {ElementType::bf16, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16},
      {ElementType::i64, CU_TENSOR_MAP_DATA_TYPE_INT64},
      {ElementType::u64, CU_TENSOR_MAP_DATA_TYPE_UINT64},
      {ElementType::i32, CU_TENSOR_MAP_DATA_TYPE_INT32},
      {ElementType::u32, CU_TENSOR_MAP_DATA_TYPE_UINT32},
      {ElementType::i16, CU_TENSOR_MAP_DATA_TYPE_UINT16},
      {ElementType::u16, CU_TENSOR_MAP_DATA_TYPE_UINT16}};
  return wide.contains(type) ? wide.at(type) : CU_TENSOR_MAP_DATA_TYPE_UINT8;
}

// Both of the driver's enums count 0 for none, and then doublings.
int doublings(std::int64_t bytes, std::int64_t least) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(bytes / least)));
}

}  // namespace

void encode_tiled_map(const Driver& driver, const TensorMapPlan& map, void* data,
                      void* descriptor) {
  std::vector<cuuint64_t> strides(map.stride_bytes.begin(), map.stride_bytes.end());
  strides.push_back(0);  // The list may not be null, even for one dimension.
  const std::vector<cuuint32_t> steps(map.size.size(), 1);
  CUtensorMap encoded;
  const CUresult result = driver.cuTensorMapEncodeTiled(
      &encoded, map_type(map.type), map.size.size(), data, map.size.data(), strides.data(),
      map.box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
      static_cast<CUtensorMapSwizzle>(doublings(map.swizzle, 32)),
      static_cast<CUtensorMapL2promotion>(doublings(map.l2_promotion, 64)),
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS) {
    throw LaunchFailure(fmt::format(
        "the driver refuses a tensor map of size [{}], strides of [{}] bytes and box [{}]\n"
        "sizes start at 1; strides and the box's first dimension are multiples of 16 bytes; a box "
        "is at "
        "most 256 a side, and no wider than its swizzle",
        fmt::join(map.size, ", "), fmt::join(map.stride_bytes, ", "), fmt::join(map.box, ", ")));
  }
  std::memcpy(descriptor, &encoded, sizeof encoded);
}

}  // namespace ksweep
