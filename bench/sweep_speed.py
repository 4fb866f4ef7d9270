#!/usr/bin/env python3
"""Times the decode sweep beside Kernel Tuner's, and checks what each of them picks."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import DECODE_SWEEP, ROOT, TIMING_ONLY, Json, ksweep, parser, save, timed_sweep

COLD_RUNS = 3
WARM_RUNS = 10
SANITIZED_RUNS = 3  # The first is from an empty cache.
EXHAUSTIVE_SAMPLES = 101
RETIME_SAMPLES = 501
COLD = "--cache=cold"


def decode_sweep(binary: Path, cache: Path, seed: int, *flags: str) -> tuple[float, Json]:
    os.environ["KSWEEP_CACHE_DIR"] = str(cache)
    return timed_sweep(binary, DECODE_SWEEP, COLD, f"--seed={seed}", *(flags or TIMING_ONLY))


def timed_kernel_tuner(results: Json, folder: Path) -> tuple[float, Json]:
    given, written = folder / "variants.json", folder / "picks.json"
    given.write_text(json.dumps(results))
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, ROOT / "bench/kernel_tuner_decode.py", given, written], check=True
    )
    return round(time.perf_counter() - start, 3), json.loads(written.read_text())


def winners(results: Json) -> list[Json]:
    return [shape["winner"]["parameters"] for shape in results["shapes"]]


def all_equal(values: Json) -> str:
    return " && ".join(f"{name} == {json.dumps(value)}" for name, value in values.items())


def retime(binary: Path, batches: list[int], picks: list[list[Json]], folder: Path) -> Json:
    """Times, interleaved, every variant that any list picks at each batch."""
    config = ROOT / "configs/gdn_decode.json"
    kernel = json.loads(re.sub(r"(?m)^\s*//.*", "", config.read_text()))
    rows = kernel["implementations"]["rows"]
    for program in (kernel["reference"], rows):
        program["source"] = str(config.parent / program["source"])
    for batch, at_batch in zip(batches, zip(*picks, strict=True), strict=True):
        wanted = sorted({f"({all_equal(pick)})" for pick in at_batch})
        rows["require"].append(f"batch != {batch} || {' || '.join(wanted)}")
    sweep = folder / "retime.json"
    sweep.write_text(json.dumps({"format": 1, "kernel": kernel, "shapes": {"batch": batches}}))
    return ksweep(binary, "run", sweep, f"--samples={RETIME_SAMPLES}", *TIMING_ONLY)


def times_of(picks: list[Json], retimed: Json) -> list[float]:
    return [
        next(one["time_us"] for one in shape["variants"] if one["parameters"] == pick)
        for pick, shape in zip(picks, retimed["shapes"], strict=True)
    ]


def count_within(runs: list[list[float]], best: list[float], floor_us: float) -> int:
    return sum(
        picked - least <= max(0.01 * least, floor_us) + 1e-9
        for run in runs
        for picked, least in zip(run, best, strict=True)
    )


def main() -> None:
    options = parser(__doc__, "results/h100/sweep_speed.json").parse_args()
    binary = options.ksweep
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cold = [decode_sweep(binary, folder / f"cache{run}", run) for run in range(COLD_RUNS)]
        warm = [decode_sweep(binary, folder / "cache0", run) for run in range(WARM_RUNS)]
        skipping = [
            decode_sweep(binary, folder / "cache0", run, "--search=skipping", *TIMING_ONLY)
            for run in range(WARM_RUNS)
        ]
        sanitized_s = [
            decode_sweep(binary, folder / "sanitized", 0, "--counters=none", "--sanitize=on")[0]
            for _ in range(SANITIZED_RUNS)
        ]
        first = cold[0][1]
        peer_s, peer = timed_kernel_tuner(first, folder)
        exhaustive = ksweep(
            binary,
            "run",
            DECODE_SWEEP,
            COLD,
            "--search=exhaustive",
            f"--samples={EXHAUSTIVE_SAMPLES}",
            *TIMING_ONLY,
        )
        batches = [shape["shape"]["batch"] for shape in first["shapes"]]
        picks = [
            winners(exhaustive),
            peer["picks"],
            *(winners(results) for _, results in warm + skipping),
        ]
        retimed = retime(binary, batches, picks, folder)

    best, theirs, *both = (times_of(one, retimed) for one in picks)
    ours, skipped = both[:WARM_RUNS], both[WARM_RUNS:]
    two_ticks = 2 * retimed["environment"]["tick_us"]
    cold_s, warm_s, skipping_s = (
        statistics.median(seconds for seconds, _ in runs) for runs in (cold, warm, skipping)
    )
    figures = {
        "environment": first["environment"],
        "cores": len(os.sched_getaffinity(0)),
        "variants": sum(one["status"] == "ok" for one in first["shapes"][0]["variants"]),
        "kernel_tuner_version": peer["version"],
        "kernel_tuner_s": peer_s,
        "cold_cache_s": cold_s,
        "warm_cache_s": round(warm_s, 3),
        "skipping_s": round(skipping_s, 3),
        "cold_cache_runs_s": [seconds for seconds, _ in cold],
        "warm_cache_runs_s": [seconds for seconds, _ in warm],
        "skipping_runs_s": [seconds for seconds, _ in skipping],
        "sanitized_runs_s": sanitized_s,
        "picks": len(ours) * len(batches),
        "picks_within_1_percent": count_within(ours, best, two_ticks),
        "picks_within_1_percent_without_tick_allowance": count_within(ours, best, 0),
        "skipping_picks_within_1_percent": count_within(skipped, best, two_ticks),
        "kernel_tuner_picks_within_1_percent": count_within([theirs], best, two_ticks),
        "retimed": [
            {
                "batch": batch,
                "exhaustive_us": best[i],
                "racing_us": [run[i] for run in ours],
                "skipping_us": [run[i] for run in skipped],
                "kernel_tuner_us": theirs[i],
            }
            for i, batch in enumerate(batches)
        ],
    }
    save(options.output, figures)


if __name__ == "__main__":
    main()
