#!/usr/bin/env python3
"""Traces a PyTorch script beside torch.profiler, then tunes its Triton kernel through it."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import ROOT, Json, ksweep, parser, save

EXAMPLE = ROOT / "examples/triton"
SCRIPT = [sys.executable, str(EXAMPLE / "scale_add.py")]


def traced(binary: Path, output: Path, flags: list[str], arguments: list[str]) -> Json:
    command = [str(binary), "trace", "-o", str(output), *flags, "--", *SCRIPT, *arguments]
    subprocess.run(command, check=True)
    trace: Json = json.loads(output.read_text())
    return trace


def side_by_side(trace: Json, profiled: dict[str, list[float]], name: str) -> Json:
    ours = next(kernel for kernel in trace["kernels"] if name in kernel["name"])
    theirs = next(times for full_name, times in profiled.items() if name in full_name)
    median = statistics.median(theirs)
    return {
        "launches": ours["count"],
        "in_graphs": ours["in_graphs"],
        "torch_launches": len(theirs),
        "median_us": ours["time_us"]["median"],
        "torch_median_us": round(median, 3),
        "ratio": round(ours["time_us"]["median"] / median, 4),
    }


def main() -> None:
    options = parser(__doc__, "results/h100/trace_peer.json").parse_args()
    binary = options.ksweep
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / "scratch.json"
        subprocess.run([*SCRIPT, "--profile", scratch], check=True)
        profiled = json.loads(scratch.read_text())
        trace = traced(binary, scratch, [], [])
        held = traced(binary, scratch, [], ["--profile", f"{folder}/unused.json"])
        tuned = ksweep(binary, "run", EXAMPLE / "sweep.json", "--shape", "n=16777216")
        scratch.write_text(json.dumps(tuned))
        table: Json = {}
        exec(subprocess.check_output([binary, "export", scratch, "--format", "python"]), table)
    figures = {
        "environment": tuned["environment"],
        "kernels": {name: side_by_side(trace, profiled, name) for name in ("scale_add", "tanh")},
        "warnings": trace["warnings"],
        "warnings_under_torch_profiler": held["warnings"],
        "tuned": [
            {
                "n": shape["shape"]["n"],
                "us": {one["parameters"]["BLOCK"]: one["time_us"] for one in shape["variants"]},
                "table_picks": table["select"](**shape["shape"])["parameters"],
            }
            for shape in tuned["shapes"]
        ],
    }
    save(options.output, figures)


if __name__ == "__main__":
    main()
