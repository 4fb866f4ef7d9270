#!/usr/bin/env python3
"""Runs the microbenchmarks, and says how time and memory grow with ten times the input."""

import json
import subprocess
from collections import defaultdict

from common import Json, parser, save


def main() -> None:
    options = parser(__doc__, "results/host/micro.json").parse_args()
    flags = ["format=json", "repetitions=7", "enable_random_interleaving=true"]
    command = [options.ksweep.with_name("ksweep_micro"), *(f"--benchmark_{one}" for one in flags)]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    sizes: dict[str, list[Json]] = defaultdict(list)
    figures: Json = {}
    for row in (one for one in report["benchmarks"] if one.get("aggregate_name") == "median"):
        if "/" not in row["run_name"]:
            figures[row["run_name"]] = {"ns": round(row["cpu_time"], 2)}
        else:
            name, size = row["run_name"].split("/")
            milliseconds = round(row["cpu_time"] / 1e6, 2)
            sizes[name].append({"size": int(size), "ms": milliseconds, "bytes": row["peak_bytes"]})
    for name, rows in sorted(sizes.items()):
        small, large = sorted(rows, key=lambda row: row["size"])
        figures[name] = {
            "small": small,
            "large": large,
            "time_ratio": round(large["ms"] / small["ms"], 2),
            "memory_ratio": round(large["bytes"] / small["bytes"], 2),
        }
    save(options.output, figures)


if __name__ == "__main__":
    main()
