#!/usr/bin/env python3
"""Times what certification and compute-sanitizer add to the decode sweep, from a warm cache."""

import os
import statistics
import tempfile
from pathlib import Path

from common import DECODE_SWEEP, Json, parser, save, timed_sweep

RUNS = 5


def timed(binary: Path, *flags: str) -> tuple[float, Json]:
    return timed_sweep(binary, DECODE_SWEEP, "--cache=cold", "--counters=none", *flags)


def main() -> None:
    arguments = parser(__doc__, "results/h100/certification_cost.json")
    arguments.add_argument("before", type=Path, help="a ksweep that does not certify (5a0d4f2)")
    options = arguments.parse_args()
    ways = {
        "before_s": (options.before,),
        "certifying_s": (options.ksweep, "--sanitize", "off"),
        "sanitizer_cached_s": (options.ksweep, "--sanitize", "on"),
    }
    with tempfile.TemporaryDirectory() as cache:
        os.environ["KSWEEP_CACHE_DIR"] = cache
        timed(*ways["before_s"])
        timed(*ways["certifying_s"])
        first, results = timed(*ways["sanitizer_cached_s"])
        turns = [{name: timed(*way)[0] for name, way in ways.items()} for _ in range(RUNS)]
    seconds = {name: [turn[name] for turn in turns] for name in ways}
    before, certifying, cached = (statistics.median(runs) for runs in seconds.values())
    figures = {
        "environment": results["environment"],
        **seconds,
        "sanitizer_first_s": first,
        "certifying_adds": round(certifying / before - 1, 3),
        "sanitizer_first_adds_s": round(first - certifying, 3),
        "sanitizer_cached_adds_s": round(cached - certifying, 3),
        "winners_checked_launches": [
            variant["checked_launches"]
            for shape in results["shapes"]
            for variant in shape["variants"]
            if variant["parameters"] == shape["winner"]["parameters"]
        ],
    }
    save(options.output, figures)


if __name__ == "__main__":
    main()
