#!/usr/bin/env python3
"""Times each family's sweep beside an older ksweep: in `cold`, with counters, from an empty cache.

The results go beside the output.
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import FAMILIES, ROOT, parser, save


def seconds_from_empty_cache(binary: Path, sweep: Path, *flags: str | Path) -> float:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["KSWEEP_CACHE_DIR"] = cache
        command = [binary, "run", sweep, "--cache=cold", *flags]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return round(time.perf_counter() - start, 2)


def main() -> None:
    arguments = parser(__doc__, "results/h100/family_speed.json")
    arguments.add_argument("older", type=Path, help="a checkout of 5a0d4f2, with build/ksweep")
    options = arguments.parse_args()
    rows = {}
    for family in FAMILIES:
        sweep = f"sweeps/{family}.json"
        results = options.output.parent / f"{family}.json.gz"
        older = (
            options.older / "build/ksweep",
            options.older / sweep,
            "-o",
            options.older / "results.json",
        )
        rows[family] = {
            "older_s": seconds_from_empty_cache(*older),
            "seconds": seconds_from_empty_cache(
                options.ksweep, ROOT / sweep, "--sanitize=off", "-o", results
            ),
        }
    gain = statistics.geometric_mean(row["older_s"] / row["seconds"] for row in rows.values())
    save(options.output, {"families": rows, "geometric_mean_gain": round(gain, 3)})


if __name__ == "__main__":
    main()
