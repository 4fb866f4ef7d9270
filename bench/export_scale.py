#!/usr/bin/env python3
"""Times `ksweep export` on made-up results of 10,000 shapes by 100 variants."""

import json
import math
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import Json, parser, save

SHAPES = 10_000
VARIANTS = [{"BLOCK_M": 8 * m, "BLOCK_N": 8 * n} for m in range(1, 11) for n in range(1, 11)]

TimeOf = Callable[[Json, Json], float]


def smooth(shape: Json, variant: Json) -> float:
    """The best tile grows with the shape, under 0.3% of noise."""
    best_m, best_n = (8 + 0.72 * (shape[axis] % 101) for axis in "mn")
    misfit = math.log(variant["BLOCK_M"] / best_m) ** 2 + math.log(variant["BLOCK_N"] / best_n) ** 2
    return 10 * (1 + misfit / 4) * random.gauss(1, 0.003)


def lawless(_shape: Json, _variant: Json) -> float:
    return random.uniform(10, 20)


def write_results(path: Path, shapes: list[Json], time_of: TimeOf) -> None:
    def variant(shape: Json, parameters: Json) -> Json:
        us = round(time_of(shape, parameters), 3)
        timed = {
            "time_us": us,
            "interval_us": [us - 0.125, us + 0.125],
            "samples": 3,
            "builds": [0],
        }
        return {"implementation": "tiles", "parameters": parameters, "status": "ok", **timed}

    head = {
        "format": 1,
        "kernel": "scale",
        "environment": {"device": "none", "tick_us": 0.032},
        "implementations": [{"name": "tiles", "require": ["m + 64 > BLOCK_M"]}],
    }
    with path.open("w") as file:
        file.write(json.dumps(head)[:-1] + ', "shapes": [')
        for shape in shapes:
            record = {"shape": shape, "variants": [variant(shape, one) for one in VARIANTS]}
            file.write(json.dumps(record) + ("]}" if shape is shapes[-1] else ",\n"))


def timed_export(binary: Path, results: Path, *flags: str) -> Json:
    table = results.with_name("table.json")
    start = time.perf_counter()
    child = subprocess.Popen(
        [binary, "export", results, "-o", table, *flags], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    seconds = round(time.perf_counter() - start, 2)
    if status != 0:
        raise RuntimeError("the export failed")
    rules = len(json.loads(table.read_text())["devices"]["none"]["rules"])
    return {"seconds": seconds, "peak_mib": usage.ru_maxrss // 1024, "rules": rules}


def main() -> None:
    options = parser(__doc__, "results/host/export_scale.json").parse_args()
    random.seed(0)
    grid = [{"m": 1 + i // 100, "n": 1 + i % 100} for i in range(SHAPES)]
    line = [{"m": 1 + i, "n": 1} for i in range(SHAPES)]
    scatter = [{"m": m, "n": random.randrange(10**6)} for m in random.sample(range(10**6), SHAPES)]
    cases = {
        "smooth_grid": (grid, smooth),
        "lawless_grid": (grid, lawless),
        "lawless_line": (line, lawless),
        "lawless_scatter": (scatter, lawless),
    }
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        for name, (shapes, time_of) in cases.items():
            write_results(results, shapes, time_of)
            figures[name] = timed_export(options.ksweep, results)
        figures["lawless_scatter_8_variants"] = timed_export(
            options.ksweep, results, "--max-variants=8"
        )
    save(options.output, figures)


if __name__ == "__main__":
    main()
