#!/usr/bin/env python3
"""Judges each cache mode's picks and times in two layer loops that share no code with ksweep."""

import json
import statistics
import subprocess
from pathlib import Path

from common import DECODE_SWEEP, ROOT, TIMING_ONLY, Json, parser, save, timed_sweep

LOOPS = {"stream": [], "cublas": ["-DCUBLAS", "-lcublas"]}
MODES = ("layer", "cold")
SEEDS = range(3)
KNOBS = ("CTAS", "EARLY_GATES", "TILE_ROWS", "STAGES", "THREADS", "SM_THREADS")


def sweep(binary: Path, mode: str, seed: int) -> tuple[float, Json]:
    return timed_sweep(binary, DECODE_SWEEP, f"--cache={mode}", f"--seed={seed}", *TIMING_ONLY)


def build_loops(variants: list[Json], folder: Path) -> None:
    lines = (f"V({', '.join(json.dumps(one[knob]) for knob in KNOBS)})\n" for one in variants)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "variants.inc").write_text("".join(lines))
    flags = ["-std=c++20", "-O2", "-arch=sm_90", f"-I{ROOT / 'kernels'}", f"-I{folder}"]
    for loop, own in LOOPS.items():
        source = ROOT / "bench/layer_loop.cu"
        subprocess.run(["nvcc", *flags, source, *own, "-o", folder / loop], check=True)


def added_times(program: Path) -> dict[int, list[float]]:
    """By batch, what each variant adds to a layer."""
    output = subprocess.run([program], check=True, capture_output=True, text=True).stdout
    times: dict[int, list[float]] = {}
    for batch, *_knobs, added, _spread in (line.split(",") for line in output.splitlines()):
        times.setdefault(int(batch), []).append(float(added))
    return times


def winners_at(batch: int, runs: list[Json]) -> list[Json]:
    return [s["winner"] for run in runs for s in run["shapes"] if s["shape"]["batch"] == batch]


def row_of(
    batch: int, times: list[float], variants: list[Json], runs: dict[str, list[Json]]
) -> Json:
    winners = {mode: winners_at(batch, runs[mode]) for mode in MODES}
    picks = {
        mode: [times[variants.index(winner["parameters"])] for winner in winners[mode]]
        for mode in MODES
    }
    return {
        "batch": batch,
        "best_us": min(times),
        "pick_us": statistics.median(picks["layer"]),
        "reported_us": statistics.median(winner["time_us"] for winner in winners["layer"]),
        "picks_us": picks,
        "cold_reported_us": statistics.median(winner["time_us"] for winner in winners["cold"]),
    }


def main() -> None:
    arguments = parser(__doc__, "results/h100/layer_loop.json")
    arguments.add_argument(
        "--loops", type=Path, default=ROOT / "build/layer_loops", help="built there if missing"
    )
    options = arguments.parse_args()
    first = sweep(options.ksweep, "cold", 0)[1]
    variants = [v["parameters"] for v in first["shapes"][0]["variants"] if v["status"] == "ok"]
    if not all((options.loops / loop).exists() for loop in LOOPS):
        build_loops(variants, options.loops)
    timed = {mode: [sweep(options.ksweep, mode, seed) for seed in SEEDS] for mode in MODES}
    runs = {mode: [results for _, results in timed[mode]] for mode in MODES}
    rows = [
        {"loop": loop, **row_of(batch, times, variants, runs)}
        for loop in LOOPS
        for batch, times in added_times(options.loops / loop).items()
    ]
    seconds = {mode: [spent for spent, _ in timed[mode]] for mode in MODES}
    save(
        options.output,
        {"environment": runs["layer"][0]["environment"], "sweep_s": seconds, "rows": rows},
    )


if __name__ == "__main__":
    main()
