import ctypes

import triton
import triton.language as tl

TARGET = triton.runtime.driver.active.get_current_target()


@triton.jit
def matmul_kernel(a, b, c, n, BLOCK: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    depth = tl.arange(0, DEPTH)
    sums = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, n, DEPTH):
        left = tl.load(a + rows[:, None] * n + start + depth[None, :])
        right = tl.load(b + (start + depth[:, None]) * n + columns[None, :])
        sums = tl.dot(left, right, sums)
    tl.store(c + rows[:, None] * n + columns[None, :], sums)


def matmul(a, b, c, BLOCK, **options):
    n = a.shape[0]
    matmul_kernel[(n // BLOCK, n // BLOCK)](a, b, c, n, BLOCK, **options)


def matmul_of_data(a, b, c, BLOCK, **options):
    if a.sum().item() != 0:
        matmul(a, b, c, BLOCK, **options)


def follows_a_pointer(a, **options):
    ctypes.string_at(a.data_ptr() + 16)


def misnamed(a):
    return {"cc": a}


def reference(a, b):
    return a.float() @ b.float()
