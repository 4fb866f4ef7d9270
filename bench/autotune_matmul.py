#!/usr/bin/env python3
"""A Triton matmul. As a script, it has `triton.autotune` choose, and writes the picks."""

import itertools
import json
import sys
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit  # type: ignore[misc]
def kernel(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: int,
    n: int,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    sums = tl.zeros((BM, BN), tl.float32)
    for start in range(0, n, BK):
        left = tl.load(a + (rows % m)[:, None] * n + start + depth[None, :])
        right = tl.load(b + (start + depth[:, None]) * n + columns[None, :])
        sums = tl.dot(left, right, sums)
    tl.store(c + rows[:, None] * n + columns[None, :], sums, mask=rows[:, None] < m)


def launch(entry: Any, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor, **config: int) -> None:
    m, n = a.shape
    entry[lambda meta: (triton.cdiv(m, meta["BM"]), n // meta["BN"])](a, b, c, m, n, **config)


def matmul(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor, **config: int) -> None:
    launch(kernel, a, b, c, **config)


def reference(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a @ b


def main() -> None:
    sweep = json.loads(Path(sys.argv[1]).read_text())
    space = sweep["kernel"]["implementations"]["triton"]["parameters"]
    configs = [
        triton.Config(dict(BM=bm, BN=bn, BK=bk), num_warps=warps, num_stages=stages)
        for bm, bn, bk, warps, stages in itertools.product(*space.values())
    ]
    tuned = triton.autotune(configs, key=["m"])(kernel)
    n = sweep["kernel"]["shape"]["n"]
    picks = []
    for m in sweep["shapes"]["m"]:
        a, b = (torch.randn(rows, n, device="cuda", dtype=torch.float16) for rows in (m, n))
        launch(tuned, a, b, torch.empty_like(a))
        picks.append({name: tuned.best_config.all_kwargs()[name] for name in space})
    Path(sys.argv[2]).write_text(json.dumps(picks))


if __name__ == "__main__":
    main()
