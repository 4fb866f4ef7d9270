"""What the benchmark scripts share: running ksweep and saving figures."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
DECODE_SWEEP = ROOT / "sweeps/gdn_decode.json"
FAMILIES = ("gdn_decode", "fp4_quantize", "lightning_indexer", "gdn_prefill", "moe_grouped_gemm")
TIMING_ONLY = ("--counters=none", "--sanitize=off")


def parser(description: str | None, default_output: str) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--ksweep", type=Path, default=ROOT / "build/ksweep")
    result.add_argument("-o", "--output", type=Path, default=ROOT / default_output)
    return result


def ksweep(binary: Path, *arguments: str | Path) -> Json:
    """Runs one command and returns the results that it wrote."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "results.json"
        done = subprocess.run([binary, *arguments, "-o", output], capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"ksweep ended with {done.returncode}:\n{done.stdout}{done.stderr}")
        results: Json = json.loads(output.read_text())
        return results


def timed_sweep(binary: Path, sweep: Path, *flags: str) -> tuple[float, Json]:
    start = time.perf_counter()
    results = ksweep(binary, "run", sweep, *flags)
    return round(time.perf_counter() - start, 3), results


def use_caches(folder: Path) -> None:
    os.environ["KSWEEP_CACHE_DIR"] = str(folder / "ksweep")
    os.environ["TRITON_CACHE_DIR"] = str(folder / "triton")


def save(path: Path, figures: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(figures, indent=2) + "\n")
    print(f"wrote {path}")
