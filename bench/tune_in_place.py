#!/usr/bin/env python3
"""Times `ksweep tune` beside a program's own first run. It needs flash-linear-attention."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from common import ROOT, Json, parser, save, use_caches

PROGRAM = (sys.executable, ROOT / "bench/delta_rule.py")
PLANTED = (sys.executable, ROOT / "bench/planted_config.py")
STEPS = 20


def seconds_of(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return round(time.perf_counter() - start, 3)


def traced(binary: Path, folder: Path, *command: str | Path) -> tuple[Json, Json]:
    """By kernel, its µs in one step at each length; and what the program left."""
    trace = folder / "trace.json"
    seconds_of(binary, "trace", "--range=steps", "-o", trace, "--", *command, str(STEPS), folder)
    times: Json = {}
    for row in json.loads(trace.read_text())["kernels"]:
        times[row["name"]] = times.get(row["name"], 0) + row["total_us"] / STEPS
    return times, torch.load(folder / "outputs.pt", map_location="cpu")


def relative_error(ours: torch.Tensor, theirs: torch.Tensor) -> float:
    return float((ours.float() - theirs.float()).norm() / theirs.float().norm())


def beside_autotune(binary: Path, folder: Path) -> Json:
    # Or the first side would pay for reading the packages from disk, and for their bytecode.
    use_caches(folder / "neither")
    seconds_of(sys.executable, "-c", "import fla.ops.delta_rule")
    use_caches(folder / "ours")
    tuned = folder / "tuned"
    tune_s = seconds_of(binary, "tune", "-o", tuned, "--sanitize=off", "--", *PROGRAM)
    our_times, ours = traced(binary, folder, binary, "apply", tuned, "--", *PROGRAM)
    use_caches(folder / "theirs")
    autotune_s = seconds_of(*PROGRAM)
    # The package has Triton keep its picks on disk, so this run uses those of the first.
    their_times, theirs = traced(binary, folder, *PROGRAM)
    names = {
        one["name"] for one in json.loads((tuned / "ksweep_tables.json").read_text())["kernels"]
    }
    return {
        "autotune_s": autotune_s,
        "tune_s": tune_s,
        "autotune_kernels_us": round(sum(their_times.values()), 1),
        "tuned_kernels_us": round(sum(our_times.values()), 1),
        "apply_tuning_s": round(ours["choosing_s"], 3),
        "worst_relative_error": max(map(relative_error, ours["outputs"], theirs["outputs"])),
        "kernels": {
            name: {
                "autotune_us": round(their_times[name], 1),
                "tuned_us": round(our_times[name], 1),
            }
            for name in sorted(names)
        },
    }


def planted_picks(binary: Path, folder: Path) -> Json:
    def is_wrong(*command: str | Path) -> bool:
        return int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) != 1

    tuned = folder / "planted"
    seconds_of(binary, "tune", "-o", tuned, "--sanitize=off", "--", *PLANTED)
    return {
        "autotune_picks_planted": is_wrong(*PLANTED),
        "tune_picks_planted": is_wrong(binary, "apply", tuned, "--", *PLANTED),
    }


def main() -> None:
    given = parser(__doc__, "results/h100/tune_in_place.json").parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures = beside_autotune(given.ksweep, Path(folder))
        save(given.output, figures)
        save(given.output, figures | planted_picks(given.ksweep, Path(folder)))


if __name__ == "__main__":
    main()
