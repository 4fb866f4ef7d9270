#!/usr/bin/env python3
"""Runs one decode step at each batch on the command line, through an exported table, and checks it.

Needs CuPy. Only `decode` is what an engine needs.
"""

import functools
import runpy
import sys
from pathlib import Path
from typing import Any

import cupy as cp

ROOT = Path(__file__).resolve().parents[2]
# An engine would keep the module in its package, and import it.
table = runpy.run_path(str(ROOT / "results/h100/gdn_decode_table.py"))
select, launch = table["select"], table["launch"]

HEADS, VALUE_HEADS, SIZE = 16, 32, 128


@functools.cache
def compiled(source: str, entry: str, shared_bytes: int = 0) -> Any:
    folder = ROOT / "kernels/gdn_decode"
    options = ("--std=c++20", f"-I{folder}")
    code = (folder / source).read_text()
    kernel = cp.RawModule(code=code, options=options, name_expressions=[entry]).get_function(entry)
    kernel.max_dynamic_shared_size_bytes = shared_bytes
    return kernel


def decode(batch: int, arguments: tuple[Any, ...]) -> dict[str, int]:
    shape = {"batch": batch, "heads": HEADS, "value_heads": VALUE_HEADS}
    pick = select(**shape)
    if pick is None:
        raise ValueError(f"no variant is valid at batch {batch}")
    p: dict[str, int] = pick["parameters"]
    knobs = [p[name] for name in ("CTAS", "EARLY_GATES", "TILE_ROWS", "STAGES", "THREADS")]
    knobs.append(p["SM_THREADS"] // p["THREADS"])
    entry = f"gdn_decode<bf16, {', '.join(str(knob).lower() for knob in knobs)}>"
    sizes = launch(**shape)
    kernel = compiled("decode.cu", entry, sizes["shared_memory"])
    kernel(sizes["grid"], sizes["block"], arguments, shared_mem=sizes["shared_memory"])
    return p


def uniform(count: int, low: float = -2, high: float = 2) -> Any:
    return cp.random.uniform(low, high, count, dtype=cp.float32)


def to_bf16(floats: Any) -> Any:
    return (floats.view(cp.uint32) >> 16).astype(cp.uint16)


def from_bf16(bits: Any) -> Any:
    return (bits.astype(cp.uint32) << 16).view(cp.float32)


def step_is_right(batch: int) -> bool:
    states = batch * VALUE_HEADS
    sizes = (batch * HEADS * SIZE, batch * HEADS * SIZE, states * SIZE, states, states)
    inputs = [to_bf16(uniform(size)) for size in sizes]
    inputs += [uniform(VALUE_HEADS, -3, 0), uniform(VALUE_HEADS, -1, 1)]
    scalars = (cp.int32(HEADS), cp.int32(VALUE_HEADS), cp.float32(SIZE**-0.5), cp.int32(1))
    state, o = uniform(states * SIZE * SIZE), to_bf16(uniform(states * SIZE, 100, 200))
    wanted_state, wanted_o = state.copy(), o.copy()

    reference = compiled("reference.cu", "gdn_decode_reference<bf16>")
    reference((states,), (SIZE,), (*inputs, wanted_state, wanted_o, *scalars))
    parameters = decode(batch, (*inputs, state, o, *scalars))
    is_right = bool(
        cp.allclose(state, wanted_state, rtol=1e-4, atol=1e-4)
        and cp.allclose(from_bf16(o), from_bf16(wanted_o), rtol=7.9e-3, atol=1e-4)
    )
    print(f"batch {batch}: {parameters}, {'verified' if is_right else 'FAILED'}")
    return is_right


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: engine.py BATCH...")
    verdicts = [step_is_right(int(word)) for word in sys.argv[1:]]
    sys.exit(0 if all(verdicts) else 1)
