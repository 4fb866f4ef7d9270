#!/usr/bin/env python3
"""Times Triton sweeps beside `triton.autotune`, and checks what each of them picks."""

import copy
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ROOT, Json, parser, save, timed_sweep, use_caches

MATMUL = ROOT / "bench/autotune_matmul.py"
MOE = ROOT / "examples/triton_moe/sweep.json"
CHECKED_BATCHES = [4, 128, 2048]
EXHAUSTIVE = ("--search=exhaustive", "--samples=11")
SPACE = {
    "BM": [32, 64, 128],
    "BN": [64, 128, 256],
    "BK": [32, 64],
    "num_warps": [4, 8],
    "num_stages": [2, 3, 4],
}
SWEEP: Json = {
    "format": 1,
    "kernel": {
        "name": "matmul",
        "shape": {"m": 16, "n": 4096},
        "buffers": {
            "a": {"type": "f16", "dims": ["m", "n"], "role": "in"},
            "b": {"type": "f16", "dims": ["n", "n"], "role": "in"},
            "c": {"type": "f16", "dims": ["m", "n"], "role": "out", "tolerance": {"nmse": 1e-6}},
        },
        "reference": {"python": f"{MATMUL}:reference"},
        "implementations": {"triton": {"python": f"{MATMUL}:matmul", "parameters": SPACE}},
    },
    "shapes": {"m": [16, 256, 2048]},
}


def timed_autotune(sweep: Path) -> tuple[float, list[Json]]:
    picks = sweep.with_name("picks.json")
    start = time.perf_counter()
    subprocess.run([sys.executable, MATMUL, sweep, picks], check=True)
    return round(time.perf_counter() - start, 3), json.loads(picks.read_text())


def regrets(exhaustive: Json, picks: list[Json]) -> list[float]:
    found = []
    for shape, pick in zip(exhaustive["shapes"], picks, strict=True):
        timed = [one for one in shape["variants"] if one.get("time_us")]
        own = next(one["time_us"] for one in timed if one["parameters"] == pick)
        found.append(round(own / min(one["time_us"] for one in timed) - 1, 4))
    return found


def winners(results: Json) -> list[Json]:
    return [shape["winner"]["parameters"] for shape in results["shapes"]]


def beside_its_cubin(binary: Path, folder: Path, pick: Json) -> Json:
    """Races a config through Python with the cubin that Triton made of it."""
    use_caches(folder / "cubin")
    sweep, file = copy.deepcopy(SWEEP), folder / "cubin.json"
    programs = sweep["kernel"]["implementations"]
    programs["triton"]["parameters"] = pick
    file.write_text(json.dumps(sweep))
    subprocess.run([binary, "check", file, "--arch=sm_90a"], check=True, capture_output=True)
    (cubin,) = folder.glob("cubin/triton/*/kernel.cubin")
    launch = {
        "entry": "kernel",
        "grid": [f"ceil_div(m, {pick['BM']})", f"n / {pick['BN']}"],
        "block": 32 * pick["num_warps"],
        "shared_memory": json.loads(cubin.with_suffix(".json").read_text())["shared"],
        # Triton adds two pointers to scratch memory, which this kernel does not use.
        "args": ["a", "b", "c", "i32(m)", "i32(n)", "u64(0)", "u64(0)"],
    }
    programs["cubin"] = {"source": str(cubin), "launch": launch}
    file.write_text(json.dumps(sweep))
    _, results = timed_sweep(binary, file, "--sanitize=off", "--samples=101")
    return {
        f"{name}_us": [
            next(one["time_us"] for one in shape["variants"] if one["implementation"] == name)
            for shape in results["shapes"]
        ]
        for name in programs
    }


def beside_autotune(binary: Path, folder: Path) -> Json:
    sweep = folder / "matmul.json"
    sweep.write_text(json.dumps(SWEEP))
    figures: Json = {}
    for prefix, sanitize in (("sanitized_", "auto"), ("", "off")):
        use_caches(folder / sanitize)
        for key in ("cold_s", "warm_s"):
            figures[prefix + key], results = timed_sweep(binary, sweep, f"--sanitize={sanitize}")
    _, again = timed_sweep(binary, sweep, "--sanitize=off", *EXHAUSTIVE)
    figures |= beside_its_cubin(binary, folder, winners(results)[0])
    use_caches(folder / "theirs")
    for key in ("autotune_cold_s", "autotune_warm_s"):
        figures[key], theirs = timed_autotune(sweep)
    return figures | {
        "device": results["environment"]["device"],
        "regrets": regrets(again, winners(results)),
        "autotune_regrets": regrets(again, theirs),
    }


def vllm_space(binary: Path, folder: Path) -> Json:
    use_caches(folder / "moe")
    stored = folder / "moe.json"
    start = time.perf_counter()
    _, results = timed_sweep(binary, MOE, "--sanitize=off", "--search=skipping")
    stored.write_text(json.dumps(results))
    subprocess.run([binary, "export", stored, "--format=vllm", "-o", folder / "vllm"], check=True)
    seconds = round(time.perf_counter() - start, 3)
    results["shapes"] = [one for one in results["shapes"] if one["shape"]["M"] in CHECKED_BATCHES]
    batches = "--shape=M=" + ",".join(map(str, CHECKED_BATCHES))
    _, again = timed_sweep(binary, MOE, "--sanitize=off", *EXHAUSTIVE, batches)
    return {"vllm_space_s": seconds, "vllm_space_regrets": regrets(again, winners(results))}


def main() -> None:
    parts = {"autotune": beside_autotune, "vllm": vllm_space}
    arguments = parser(__doc__, "results/h100/python_speed.json")
    arguments.add_argument("--only", choices=parts, help="keep the other part's figures")
    given = arguments.parse_args()
    os.environ["KSWEEP_PYTHON"] = sys.executable
    figures = json.loads(given.output.read_text()) if given.only and given.output.exists() else {}
    for name in [given.only] if given.only else parts:
        with tempfile.TemporaryDirectory() as folder:
            figures |= parts[name](given.ksweep, Path(folder))
        save(given.output, figures)


if __name__ == "__main__":
    main()
