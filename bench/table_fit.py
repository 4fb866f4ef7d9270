#!/usr/bin/env python3
"""Measures dispatch tables of dense results: their regret at held-out shapes, and their speed.

Each results file is cut into folds. `ksweep export` fits a table without one fold, and the
exported Python module then picks at that fold's shapes. A loss of two ticks counts as none.
"""

import gzip
import json
import math
import random
import runpy
import statistics
import subprocess
import tempfile
from pathlib import Path

from common import Json, parser, save
from export_scale import timed_export

SMS = 132
TILES = [{"BLOCK_M": 16 << m, "BLOCK_N": 32 * n} for m in range(5) for n in range(1, 7)]

SELECT_TIMER = """
#include <chrono>
#include <cstdio>
#include <random>
#include <vector>
#include "table.hpp"
int main() {
  const std::vector<table::Shape> measured = {SHAPES};
  std::mt19937 random;
  std::vector<table::Shape> shapes;  // In an order that no branch predictor can learn.
  while (shapes.size() < 8192) shapes.push_back(measured[random() % measured.size()]);
  double least = 1e9;
  for (int round = 0; round < 200; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (const table::Shape& shape : shapes) {
      const auto pick = table::select(shape);
      [[maybe_unused]] volatile int index = pick ? pick->index : -1;
    }
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    least = std::min(least, time.count() / shapes.size());
  }
  std::printf("%.0f", least);
}
"""


def export(binary: Path, results: Json, table: Path) -> None:
    source = table.with_name("results.json")
    source.write_text(json.dumps(results))
    command = [str(binary), "export", str(source), "-o", str(table), "--namespace", "table"]
    subprocess.run(command, check=True, capture_output=True)


def regrets_at(shape: Json, tick_us: float) -> dict[str, float]:
    times = {name_of(one): one["time_us"] for one in shape["variants"] if one["status"] == "ok"}
    best = min(times.values())
    return {name: us / best - 1 if us - best > 2.001 * tick_us else 0 for name, us in times.items()}


def name_of(variant: Json) -> str:
    return json.dumps([variant["implementation"], variant["parameters"]], sort_keys=True)


def held_out_regret(binary: Path, results: Json, folds: int, seed: int, folder: Path) -> Json:
    shapes = random.Random(seed).sample(results["shapes"], len(results["shapes"]))
    known = [regrets_at(shape, results["environment"]["tick_us"]) for shape in shapes]
    regrets = []
    for fold in range(folds):
        rest = [shape for i, shape in enumerate(shapes) if i % folds != fold]
        export(binary, {**results, "shapes": rest}, folder / "table.py")
        select = runpy.run_path(str(folder / "table.py"))["select"]
        for shape, own in zip(shapes[fold::folds], known[fold::folds], strict=True):
            regrets.append(own[name_of(select(**shape["shape"]))])
    everywhere = set.intersection(*(set(own) for own in known))
    single = min(statistics.mean(own[name] for own in known) for name in everywhere)
    return {
        "shapes": len(regrets),
        "mean": round(statistics.mean(regrets), 5),
        "mean_standard_error": round(statistics.stdev(regrets) / math.sqrt(len(regrets)), 5),
        "p95": round(statistics.quantiles(regrets, n=20)[-1], 4),
        "worst": round(max(regrets), 4),
        "single_variant_mean": round(single, 5),
    }


def select_nanoseconds(binary: Path, results: Json, folder: Path) -> int:
    export(binary, results, folder / "table.hpp")
    rows = [json.dumps(list(shape["shape"].values()))[1:-1] for shape in results["shapes"]]
    program = folder / "timer.cpp"
    program.write_text(SELECT_TIMER.replace("SHAPES", ", ".join(f"{{{row}}}" for row in rows)))
    subprocess.run(["c++", "-std=c++17", "-O2", program, "-o", folder / "timer"], check=True)
    return int(subprocess.check_output([folder / "timer"]))


def made_up_results(count: int) -> Json:
    """A product of matrices in tiles, whose time follows its waves, under 1% of noise."""
    generator = random.Random(0)

    def timed(shape: Json, tile: Json) -> Json:
        rows, columns = tile["BLOCK_M"], tile["BLOCK_N"]
        waves = math.ceil(math.ceil(shape["m"] / rows) * math.ceil(shape["n"] / columns) / SMS)
        us = 2 + waves * shape["k"] * (rows * columns + 40 * (rows + columns)) * 1e-6
        us = round(us * generator.gauss(1, 0.01), 3)
        return {"implementation": "tiles", "parameters": tile, "status": "ok", "time_us": us}

    shapes = [{axis: int(2 ** generator.uniform(5, 13)) for axis in "mnk"} for _ in range(count)]
    grid = ["ceil_div(m, BLOCK_M)", "ceil_div(n, BLOCK_N)"]
    return {
        "format": 1,
        "kernel": "product",
        "environment": {"device": "none", "tick_us": 0.032, "facts": {"device.sm_count": SMS}},
        "implementations": [
            {"name": "tiles", "launch": [{"entry": "product", "grid": grid, "block": ["256"]}]}
        ],
        "shapes": [{"shape": one, "variants": [timed(one, t) for t in TILES]} for one in shapes],
    }


def main() -> None:
    arguments = parser(__doc__, "results/host/table_fit.json")
    arguments.add_argument("results", type=Path, nargs="*", help="with every variant at each shape")
    arguments.add_argument("--folds", type=int, default=10)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    figures: Json = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large = made_up_results(5000)
        (folder / "large.json").write_text(json.dumps(large))
        figures["export_5000_by_30"] = timed_export(options.ksweep, folder / "large.json")
        files = [gzip.open(f) if f.suffix == ".gz" else f.open("rb") for f in options.results]
        for results in [*map(json.load, files), made_up_results(1000)]:
            own = held_out_regret(options.ksweep, results, options.folds, options.seed, folder)
            own["select_ns"] = select_nanoseconds(options.ksweep, results, folder)
            figures[results["kernel"]] = own
    save(options.output, figures)


if __name__ == "__main__":
    main()
