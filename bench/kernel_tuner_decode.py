#!/usr/bin/env python3
"""Tunes the decode kernel with Kernel Tuner's defaults: the peer that sweep_speed.py times.

It is given the variants and batches of a ksweep results file, and writes its pick for each batch.
"""

import json
import sys
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy as np
from common import ROOT, Json
from constraint import FunctionConstraint
from cuda.bindings import driver
from kernel_tuner.observers import BenchmarkObserver

HEADS, VALUE_HEADS, SIZE = 16, 32, 128
ENTRY = "gdn_decode<bf16, CTAS, EARLY_GATES, TILE_ROWS, STAGES, THREADS, SM_THREADS / THREADS>"


class AllowLargeRing(BenchmarkObserver):  # type: ignore[misc]
    """Kernel Tuner does not raise a kernel's limit of 48 KiB of shared memory by itself."""

    def register_configuration(self, parameters: Json) -> None:
        limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        driver.cuFuncSetAttribute(self.dev.func, limit, ring_bytes(parameters))

    def get_results(self) -> Json:
        return {}


def ring_bytes(parameters: Json) -> int:
    return int(parameters["STAGES"] * parameters["TILE_ROWS"] * SIZE * 4)


def arguments(batch: int, random: Any, state: Any) -> list[Any]:
    def bf16(count: int) -> Any:
        floats = random.standard_normal(count, dtype=np.float32)
        return (floats.view(np.uint32) >> 16).astype(np.uint16)

    states = batch * VALUE_HEADS
    return [
        bf16(batch * HEADS * SIZE),
        bf16(batch * HEADS * SIZE),
        bf16(states * SIZE),
        bf16(states),
        bf16(states),
        random.uniform(-3, 0, VALUE_HEADS).astype(np.float32),
        random.uniform(-1, 1, VALUE_HEADS).astype(np.float32),
        state[: states * SIZE * SIZE],
        np.zeros(states * SIZE, np.uint16),
        np.int32(HEADS),
        np.int32(VALUE_HEADS),
        np.float32(SIZE**-0.5),
        np.int32(1),
    ]


def tune(batch: int, variants: list[Json], inputs: list[Any]) -> Json:
    names = list(variants[0])
    by_values = {tuple(int(one[name]) for name in names): one for one in variants}
    results, _ = kernel_tuner.tune_kernel(
        ENTRY,
        (ROOT / "kernels/gdn_decode/decode.cu").read_text(),
        lambda parameters: (parameters["CTAS"], VALUE_HEADS, batch),
        inputs,
        {name: sorted({int(one[name]) for one in variants}) for name in names},
        restrictions=[FunctionConstraint(lambda *values: values in by_values)],
        block_size_names=["THREADS"],
        grid_div_x=[],
        smem_args={"size": ring_bytes},
        defines={},
        compiler_options=["--std=c++20"],
        observers=[AllowLargeRing()],
        lang="NVCUDA",
        quiet=True,
    )
    timed = [one for one in results if isinstance(one.get("time"), float)]
    if len(timed) != len(variants):
        raise RuntimeError(f"Kernel Tuner timed {len(timed)} of {len(variants)} variants")
    best = min(timed, key=lambda one: one["time"])
    return by_values[tuple(best[name] for name in names)]


def main(results_file: Path, output: Path) -> None:
    shapes = json.loads(results_file.read_text())["shapes"]
    random = np.random.default_rng(0)
    # One sequence's state, repeated: drawing a GiB of normals would only slow the peer down.
    one_state = random.standard_normal(VALUE_HEADS * SIZE * SIZE, dtype=np.float32)
    state = np.tile(one_state, max(shape["shape"]["batch"] for shape in shapes))
    picks = []
    for shape in shapes:
        batch = shape["shape"]["batch"]
        variants = [one["parameters"] for one in shape["variants"] if one["status"] == "ok"]
        picks.append(tune(batch, variants, arguments(batch, random, state)))
    output.write_text(json.dumps({"version": kernel_tuner.__version__, "picks": picks}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
