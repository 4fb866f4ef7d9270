// D = A B^T in bf16, with CUTLASS's kernels for Hopper. A is m x k and B is n x k, both by rows.

#include <cuda_bf16.h>

#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

template <int TileM, int TileN, int ClusterM, bool IsPingpong>
struct Design {
  using Element = cutlass::bfloat16_t;
  using Rows = cutlass::layout::RowMajor;
  using Columns = cutlass::layout::ColumnMajor;
  using Tile = cute::Shape<cute::Int<TileM>, cute::Int<TileN>, cute::_64>;
  using Cluster = cute::Shape<cute::Int<ClusterM>, cute::_1, cute::_1>;
  static constexpr int alignment = 8;  // TMA moves 16 bytes at least.

  // Two warp groups take turns on tiles of their own, or else share each tile.
  using MainloopSchedule =
      std::conditional_t<IsPingpong, cutlass::gemm::KernelTmaWarpSpecializedPingpong,
                         cutlass::gemm::KernelTmaWarpSpecializedCooperative>;
  using EpilogueSchedule = std::conditional_t<IsPingpong, cutlass::epilogue::TmaWarpSpecialized,
                                              cutlass::epilogue::TmaWarpSpecializedCooperative>;

  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
      cutlass::epilogue::collective::EpilogueTileAuto, float, float, void, Rows, alignment, Element,
      Rows, alignment, EpilogueSchedule>::CollectiveOp;
  using Stages =
      cutlass::gemm::collective::StageCountAutoCarveout<sizeof(typename Epilogue::SharedStorage)>;
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Element, Rows, alignment, Element,
      Columns, alignment, float, Tile, Cluster, Stages, MainloopSchedule>::CollectiveOp;
  using Kernel =
      cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;
};

template <int TileM, int TileN, int ClusterM, bool IsPingpong>
cutlass::Status cutlass_gemm(const cutlass::bfloat16_t* a, const cutlass::bfloat16_t* b,
                             cutlass::bfloat16_t* d, int m, int n, int k, int sm_count,
                             cudaStream_t stream) {
  using Gemm = cutlass::gemm::device::GemmUniversalAdapter<
      typename Design<TileM, TileN, ClusterM, IsPingpong>::Kernel>;
  // The steps between rows, columns and matrices.
  const auto packed = [](int64_t row) { return cute::make_stride(row, cute::_1(), int64_t{0}); };
  typename Gemm::Arguments arguments = {cutlass::gemm::GemmUniversalMode::kGemm,
                                        {m, n, k, 1},
                                        {a, packed(k), b, packed(k)},
                                        {{1.0F, 0.0F}, nullptr, packed(n), d, packed(n)}};
  arguments.hw_info.sm_count = sm_count;
  const cutlass::Status status = Gemm::can_implement(arguments);
  return status == cutlass::Status::kSuccess ? Gemm().run(arguments, nullptr, stream) : status;
}
