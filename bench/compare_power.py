#!/usr/bin/env python3
"""Counts how often `ksweep compare --refs` cries wolf, and how often it catches a 2% slowdown.

False alarms: the decode sweep against itself, each side tuning all of its variants anew.
Slowdown: an in-place update of about 10 us, whose second commit covers a little more memory.
"""

import json
import shutil
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from common import ROOT, Json, ksweep, parser, save

RUNS = 100
BATCHES = "batch=1,8,32"
BLOCKS = 1152
SLOWDOWN = 1.02


def commit(repository: Path) -> None:
    author = ["-c", "user.name=ksweep", "-c", "user.email="]
    for step in (["init"], ["add", "--all"], [*author, "commit", "--message=Bench"]):
        subprocess.run(["git", *step], cwd=repository, check=True, capture_output=True)


def write_update(sweep: Path, blocks: Json) -> None:
    """`blocks` gives that name a value, as an axis or as a define."""

    def program(entry: str, grid: str) -> Json:
        launch = {"entry": entry, "grid": grid, "block": 256, "args": ["x", "x"]}
        return {"source": "probes.cu", "launch": launch}

    kernel = {
        "name": "update",
        **blocks,
        "buffers": {"x": {"type": "f32", "size": 5 << 20, "role": "inout"}},
        "reference": program("negate_reference", "blocks * 16"),
        "implementations": {"negate": program("negate<256, 4>", "blocks")},
    }
    sweep.write_text(json.dumps({"format": 1, "kernel": kernel}))


def blocks_for_the_slowdown(binary: Path, sweep: Path) -> int:
    write_update(sweep, {"shape": {"blocks": BLOCKS}})
    sizes = range(BLOCKS, BLOCKS + 48, 2)
    flags = ("--samples=601", "--shape", "blocks=" + ",".join(map(str, sizes)))
    samples = (
        one["winner"]["samples_us"] for one in ksweep(binary, "run", sweep, *flags)["shapes"]
    )
    times = [statistics.mean(sorted(one)[150:-150]) for one in samples]
    return sizes[min(range(len(sizes)), key=lambda i: abs(times[i] / times[0] - SLOWDOWN))]


def compare(binary: Path, a: str, sweep: Path, *flags: str) -> list[Json]:
    command = ("compare", "--refs", a, "HEAD", str(sweep), *flags)
    return [ksweep(binary, *command, f"--seed={seed}") for seed in range(RUNS)]


def main() -> None:
    options = parser(__doc__, "results/h100/compare_power.json").parse_args()
    binary = options.ksweep
    with tempfile.TemporaryDirectory() as name:
        repository = Path(name)
        for folder in ("kernels", "configs", "sweeps"):
            shutil.copytree(ROOT / folder, repository / folder)
        shutil.copy(ROOT / "bench/probes/probes.cu", repository)
        update = repository / "update.json"
        for blocks in (BLOCKS, blocks_for_the_slowdown(binary, update)):
            write_update(update, {"define": {"blocks": blocks}})
            commit(repository)
        slowed = [run["shapes"][0] for run in compare(binary, "HEAD~", update)]
        itself = compare(binary, "HEAD", repository / "sweeps/gdn_decode.json", "--shape", BATCHES)

    verdicts = [[shape["verdict"] for shape in run["shapes"]] for run in itself]
    figures = {
        "environment": itself[0]["environment"],
        "aa_runs": len(itself),
        "aa_false_alarms": sum(not set(run) <= {"same", "unsure"} for run in verdicts),
        "aa_shapes": BATCHES,
        "aa_verdicts": [Counter(at_shape) for at_shape in zip(*verdicts, strict=True)],
        "slowdown_runs": len(slowed),
        "slowdown_detected": sum(shape["verdict"] == "slower" for shape in slowed),
        "slowdown_a_us": statistics.median(shape["a_us"] for shape in slowed),
        "slowdown_median_ratio": statistics.median(shape["ratio"] for shape in slowed),
        "slowdown_median_samples": statistics.median(shape["samples"] for shape in slowed),
    }
    save(options.output, figures)


if __name__ == "__main__":
    main()
