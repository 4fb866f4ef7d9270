#!/usr/bin/env python3
"""Sweeps each family by ranges, and judges its table at fresh shapes against all variants.

The results and the tables go beside the output.
"""

import json
import statistics
import subprocess
import time
from pathlib import Path

from common import FAMILIES, ROOT, TIMING_ONLY, Json, ksweep, parser, save

FRESH_SEED = 2027
TWO_TICKS_US = 0.064


def regret(time_us: float, best_us: float) -> float:
    return time_us / best_us - 1 if time_us - best_us > TWO_TICKS_US + 1e-9 else 0


def single_variant_mean(results: Json) -> float:
    """The mean regret of the best variant that ran at every shape, chosen with hindsight."""
    shapes = [
        {
            json.dumps([one["implementation"], one["parameters"]]): one["time_us"]
            for one in shape["variants"]
            if "time_us" in one
        }
        for shape in results["shapes"]
    ]
    everywhere = set(shapes[0]).intersection(*shapes)
    return min(
        statistics.mean(regret(times[name], min(times.values())) for times in shapes)
        for name in everywhere
    )


def judge(binary: Path, family: str, folder: Path, flags: list[str]) -> Json:
    sweep = ROOT / f"sweeps/{family}_ranges.json"
    results, table = folder / f"{family}_ranges.json.gz", folder / f"{family}_table.json"
    # It fills the compile cache, but leaves the sanitizer's work to the run that is timed.
    ksweep(binary, "run", sweep, "--time-limit=0.1", *TIMING_ONLY)
    start = time.perf_counter()
    subprocess.run([binary, "run", sweep, *flags, "--stats", "-o", results], check=True)
    seconds = time.perf_counter() - start
    subprocess.run([binary, "export", results, "-o", table], check=True)
    fresh = ksweep(
        binary,
        "run",
        sweep,
        "--validate",
        table,
        "--max-regret=1000%",
        f"--seed={FRESH_SEED}",
        *TIMING_ONLY,
    )
    validation = fresh["validation"]
    (device,) = json.loads(table.read_text())["devices"].values()
    return {
        "shapes": len(validation["shapes"]),
        "mean": validation["mean_regret"],
        "p95": validation["p95_regret"],
        "worst": validation["worst_regret"],
        "single_variant_mean": round(single_variant_mean(fresh), 4),
        "seconds": round(seconds, 1),
        "variants": len(device["variants"]),
        "cache": fresh["environment"]["cache"],
    }


def main() -> None:
    arguments = parser(__doc__, "results/h100/table_regret.json")
    arguments.add_argument("--time-limit", help="of each sweep (default: ksweep's)")
    arguments.add_argument(
        "families", nargs="*", default=FAMILIES, help="the others keep their figures"
    )
    options = arguments.parse_args()
    flags = [f"--time-limit={options.time_limit}"] if options.time_limit else []
    figures = json.loads(options.output.read_text()) if options.output.exists() else {}
    for family in options.families:
        figures[family] = judge(options.ksweep, family, options.output.parent, flags)
        save(options.output, figures)


if __name__ == "__main__":
    main()
