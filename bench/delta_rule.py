#!/usr/bin/env python3
"""flash-linear-attention's delta rule, forward and backward at three lengths.

Given a count and a folder, it repeats that inside the NVTX range "steps", and saves its outputs
with the seconds that `triton.autotune` spent on anything but compiling and launching its picks.
"""

import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from fla.ops.delta_rule import chunk_delta_rule
from triton.runtime import Autotuner, JITFunction

LENGTHS = (512, 2048, 8192)
HEADS, SIZE = 16, 128


def inputs_of(length: int) -> list[torch.Tensor]:
    q, k, v, beta = (
        torch.randn(1, length, HEADS, *rest, device="cuda", dtype=torch.bfloat16)
        for rest in ([SIZE], [SIZE], [SIZE], [])
    )
    return [one.requires_grad_() for one in (q, k, v, beta.sigmoid())]


def step(inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    output, _ = chunk_delta_rule(*inputs, use_qk_l2norm_in_kernel=True)
    return [output.detach(), *torch.autograd.grad(output, inputs, inputs[2].detach())]


def count_seconds(kind: Any, seconds: dict[str, float]) -> None:
    run = kind.run

    def timed(*arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        try:
            return run(*arguments, **options)
        finally:
            seconds[kind.__name__] += time.perf_counter() - start

    kind.run = timed


def main() -> None:
    seconds: Any = Counter()
    for kind in (Autotuner, JITFunction):
        count_seconds(kind, seconds)
    torch.manual_seed(0)
    batches = [inputs_of(length) for length in LENGTHS]
    outputs = [one for inputs in batches for one in step(inputs)]
    torch.cuda.synchronize()
    if len(sys.argv) == 1:
        return
    choosing_s = seconds["Autotuner"] - seconds["JITFunction"]
    with torch.cuda.nvtx.range("steps"):
        for inputs in batches * int(sys.argv[1]):
            step(inputs)
    torch.save({"outputs": outputs, "choosing_s": choosing_s}, Path(sys.argv[2], "outputs.pt"))


if __name__ == "__main__":
    main()
