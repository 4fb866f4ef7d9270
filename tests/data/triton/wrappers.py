import torch
import triton
import triton.language as tl


@triton.jit
def axpy_kernel(x_ptr, y_ptr, out_ptr, alpha, count, BLOCK_SIZE: tl.constexpr):
    at = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    total = alpha * tl.load(x_ptr + at, mask=at < count) + tl.load(y_ptr + at, mask=at < count)
    tl.store(out_ptr + at, total, mask=at < count)


def axpy(x, y, alpha: float):
    out = torch.empty_like(x)
    block = 512
    n, num_warps = x.numel(), min(8, block // 128)
    axpy_kernel[(triton.cdiv(n, block),)](x, y, out, alpha, n, block, num_warps=num_warps)
    return out


@triton.autotune(
    [triton.Config({"BLOCK": 64}, num_warps=2), triton.Config({"BLOCK": 128}, num_warps=4)],
    key=["columns"],
)
@triton.jit
def halve_kernel(source, target, stride, columns, BLOCK: tl.constexpr):
    at = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    row = target + tl.program_id(0) * stride
    half = tl.load(source + tl.program_id(0) * stride + at, mask=at < columns) / 2
    tl.store(row + at, half, mask=at < columns)


def halve(x, y):
    rows, columns = x.shape

    def grid(meta):
        return (rows, triton.cdiv(columns, meta["BLOCK"]))

    halve_kernel[grid](x, y, x.stride(0), columns)


@triton.jit
def row_sum_kernel(x, sums, width, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * width + at, mask=at < width, other=0)
    tl.store(sums + tl.program_id(0), tl.sum(row))


def row_sum(matrix, num_warps=2):
    height, width = matrix.shape
    sums = torch.empty(height, device=matrix.device, dtype=torch.float32)
    block = triton.next_power_of_2(width)
    row_sum_kernel[(height,)](matrix, sums, width, BLOCK=block, num_warps=num_warps)
    return sums


def row_sum_ref(matrix):
    return matrix.sum(dim=1)
