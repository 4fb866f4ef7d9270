#!/usr/bin/env python3
"""Stands in for an engine's benchmark: a Triton kernel, launched directly and from a graph."""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

import torch
import triton
import triton.language as tl
from torch.profiler import ProfilerActivity, profile

LAUNCHES = 100
REPLAYS = 50


@triton.jit  # type: ignore[misc]
def scale_add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.int32, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(out + at, 2 * tl.load(x + at, mask=inside) + tl.load(y + at, mask=inside), mask=inside)


class Engine:
    def __init__(self, n: int, block: int) -> None:
        self.n, self.block = n, block
        self.x, self.y, self.out = torch.randn(3, n, device="cuda").unbind()

    def step(self) -> None:
        grid = (triton.cdiv(self.n, self.block),)
        scale_add[grid](self.x, self.y, self.out, self.n, BLOCK=self.block)

    def is_right(self) -> bool:
        self.step()
        return bool(torch.equal(self.out, 2 * self.x + self.y))

    def benchmark(self) -> None:
        for _ in range(LAUNCHES):
            self.step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self.step()
            self.out.tanh_()
        for _ in range(REPLAYS):
            graph.replay()
        torch.cuda.synchronize()


def profile_itself(engine: Engine, output: Path) -> None:
    with profile(activities=[ProfilerActivity.CUDA]) as recording:
        engine.benchmark()
    times = defaultdict(list)
    for record in recording.events():
        if record.device_type.name == "CUDA":
            times[record.name].append(record.time_range.elapsed_us())
    output.write_text(json.dumps(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=1 << 22)
    parser.add_argument("--block", type=int, default=1024)
    parser.add_argument("--check", action="store_true", help="exit 1 if the kernel is wrong")
    parser.add_argument("--profile", type=Path, help="write torch.profiler's times here")
    options = parser.parse_args()
    engine = Engine(options.n, options.block)
    if options.check:
        sys.exit(0 if engine.is_right() else "the output is wrong")
    if options.profile:
        profile_itself(engine, options.profile)
    else:
        engine.benchmark()


if __name__ == "__main__":
    main()
