#!/usr/bin/env python3
"""Times the grouped GEMM's bf16 winner beside torch._grouped_mm, on the same routing."""

import itertools

import torch
from common import ROOT, Json, ksweep, parser, save
from torch_timer import kernel_time_us

WORD = 2**64


def random_bits(seed: int, index: int) -> int:
    """As in kernels/common/random.cuh."""
    bits = (seed + (index + 1) * 0x9E3779B97F4A7C15) % WORD
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % WORD
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % WORD
    return bits ^ bits >> 31


def row_counts(shape: Json, seed: int) -> list[int]:
    """The uniform routing of kernels/moe_grouped_gemm/inputs.cu."""
    stream = random_bits(~seed % WORD, 0)
    counts = [0] * shape["E"]
    for token in range(shape["tokens"]):
        chosen: set[int] = set()
        for draw in itertools.count():
            chosen.add((random_bits(stream, token << 32 | draw) >> 32) % shape["E"])
            if len(chosen) == shape["topk"]:
                break
        for expert in chosen:
            counts[expert] += 1
    return counts


def compare(result: Json, seed: int) -> Json:
    shape = result["shape"]
    counts = row_counts(shape, seed)
    experts, n, k, rows = shape["E"], shape["N"], shape["K"], sum(counts)
    active = experts - counts.count(0)
    if 2 * (active * n * k + rows * (n + k)) != result["work"]["bytes"]:
        raise RuntimeError(f"the routing at {shape} is not the sweep's")
    a = torch.randn(rows, k, device="cuda", dtype=torch.bfloat16)
    b = torch.randn(experts, n, k, device="cuda", dtype=torch.bfloat16).transpose(1, 2)
    ends = torch.tensor(counts, device="cuda").cumsum(0).int()
    cublas = [one["time_us"] for one in result["variants"] if one["implementation"] == "cublas"]
    return {axis: shape[axis] for axis in ("E", "topk", "N", "K", "tokens")} | {
        "active_experts": active,
        "ours_us": result["winner"]["time_us"],
        "cublas_us": min(cublas),
        "torch_us": kernel_time_us(lambda: torch._grouped_mm(a, b, offs=ends)),
    }


def main() -> None:
    options = parser(__doc__, "results/h100/moe_peer.json").parse_args()
    shapes = ["tokens=1,32", "weights=bf16", "grouping=contiguous", "routing=uniform"]
    flags = [word for shape in shapes for word in ("--shape", shape)]
    sweep = ROOT / "sweeps/moe_grouped_gemm.json"
    ours = ksweep(options.ksweep, "run", sweep, "--counters", "none", *flags)
    rows = [compare(shape, ours["provenance"]["seed"]) for shape in ours["shapes"]]
    versions = {"torch": torch.__version__}
    save(options.output, {"environment": ours["environment"], "versions": versions, "rows": rows})


if __name__ == "__main__":
    main()
