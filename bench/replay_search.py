#!/usr/bin/env python3
"""Compares the default search with random search and Kernel Tuner's strategies on recorded spaces.

A gap is how much slower a run's pick is than the recorded optimum, averaged over the seeds.
"""

import gzip
import json
import statistics
from pathlib import Path

import kernel_tuner
from common import Json, ksweep, parser, save
from kernel_tuner_replay import STRATEGIES, best_times

BUDGET = 200
SEEDS = 20


def our_times(binary: Path, space: Path, search: str) -> list[float]:
    flags = ("--search", search, "--budget", str(BUDGET), "--seed")
    runs = (ksweep(binary, "replay", space, *flags, str(seed)) for seed in range(SEEDS))
    return [run["shapes"][0]["winner"]["time_us"] / 1e3 for run in runs]


def gaps_on(binary: Path, space: Path) -> dict[str, float]:
    recorded = json.loads(gzip.decompress(space.read_bytes()))
    times = (entry["time"] for entry in recorded["cache"].values())
    optimum = min(time for time in times if isinstance(time, float))
    found = {f"ksweep {name}": our_times(binary, space, name) for name in ("model", "random")}
    for name in STRATEGIES:
        found[f"kernel_tuner {name}"] = best_times(recorded, name, BUDGET, SEEDS)
    return {name: 100 * (statistics.mean(ms) / optimum - 1) for name, ms in found.items()}


def main() -> None:
    arguments = parser(__doc__, "results/replay/search.json")
    arguments.add_argument("spaces", type=Path, nargs="+", help="gzipped Kernel Tuner caches")
    options = arguments.parse_args()
    by_space = {
        space.name.split(".")[0]: gaps_on(options.ksweep, space) for space in options.spaces
    }
    gaps: dict[str, Json] = {}
    for search in next(iter(by_space.values())):
        row = {space: searches[search] for space, searches in by_space.items()}
        row["mean"] = statistics.mean(row.values())
        gaps[search] = {name: round(gap, 3) + 0.0 for name, gap in row.items()}
    figures = {
        "budget": BUDGET,
        "seeds": SEEDS,
        "kernel_tuner_version": kernel_tuner.__version__,
        "gap_percent": dict(sorted(gaps.items(), key=lambda item: item[1]["mean"])),
    }
    save(options.output, figures)


if __name__ == "__main__":
    main()
