#!/usr/bin/env python3
"""A row sum with a config that skips three quarters of each row. It prints the STEP that ran."""

import torch
import triton
import triton.language as tl

CONFIGS = [
    triton.Config({"BLOCK": block, "STEP": step})
    for block, step in [(128, 1), (1024, 1), (1024, 4)]
]


@triton.autotune(CONFIGS, key=["width"])  # type: ignore[misc]
@triton.jit  # type: ignore[misc]
def row_sum(
    x: tl.tensor, sums: tl.tensor, width: int, BLOCK: tl.constexpr, STEP: tl.constexpr
) -> None:
    parts = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, width, STEP * BLOCK):
        parts += tl.load(x + tl.program_id(0) * width + start + tl.arange(0, BLOCK))
    tl.store(sums + tl.program_id(0), tl.sum(parts))


if __name__ == "__main__":
    rows = torch.randn(1024, 8192, device="cuda")
    row_sum[(1024,)](rows, rows.new_zeros(1024), 8192)
    print(row_sum.best_config.kwargs["STEP"])
