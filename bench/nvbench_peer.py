#!/usr/bin/env python3
"""Times the spin and read probes with nvbench and with ksweep. It needs cuda-bench and CuPy."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import ROOT, TIMING_ONLY, Json, ksweep, parser, save

PROBES = ROOT / "bench/probes"
SPINS_US = (0, 10, 100)
READS_MIB = (1, 16, 128)
BLOCK, ITEMS = 256, 4


def run_nvbench(output: str) -> None:
    import cuda.bench as bench
    import cupy

    read_entry = f"read<{BLOCK}, {ITEMS}>"
    module = cupy.RawModule(
        code=(PROBES / "probes.cu").read_text(),
        options=("--std=c++20",),
        name_expressions=("spin", read_entry),
    )

    def time_kernel(
        state: Any, entry: str, blocks: int, threads: int, arguments: tuple[Any, ...]
    ) -> None:
        kernel = module.get_function(entry)
        cupy.cuda.Device().synchronize()
        with cupy.cuda.ExternalStream(state.get_stream().addressof()):
            state.exec(lambda _: kernel((blocks,), (threads,), arguments))

    def spin(state: Any) -> None:
        nanoseconds = cupy.int64(1000 * state.get_int64("us"))
        time_kernel(state, "spin", 1, 1, (cupy.zeros(1, cupy.int32), nanoseconds))

    def read(state: Any) -> None:
        size = state.get_int64("mib") << 20
        x = cupy.random.randint(0, 2**31, size // 4, cupy.int32)
        folded = cupy.zeros(size // 1024, cupy.uint32)
        time_kernel(state, read_entry, size // 16 // (BLOCK * ITEMS), BLOCK, (x, folded))

    bench.register(spin).add_int64_axis("us", SPINS_US)
    bench.register(read).add_int64_axis("mib", READS_MIB)
    bench.run_all_benchmarks([__file__, "--json", output, "--timeout", "1"])


def mean_us(state: Json, tag: str) -> float | None:
    for summary in state["summaries"]:
        if summary["tag"] == tag:
            return round(1e6 * float(summary["data"][0]["value"]), 3)
    return None


def our_times(binary: Path, probe: str, *flags: str) -> list[float]:
    results = ksweep(binary, "run", PROBES / f"{probe}.json", *flags, *TIMING_ONLY)
    return [shape["winner"]["time_us"] for shape in results["shapes"]]


def main() -> None:
    options = parser(__doc__, "results/h100/nvbench_peer.json").parse_args()
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "nvbench.json")
        subprocess.run([sys.executable, __file__, "nvbench", output], check=True)
        peer = json.loads(output.read_text())
    flags = {
        "spin": [f"--shape=us={','.join(map(str, SPINS_US))}"],
        "read": [
            f"--shape=mib={','.join(map(str, READS_MIB))}",
            f"--only=BLOCK={BLOCK},ITEMS={ITEMS}",
        ],
    }
    rows = []
    for benchmark in peer["benchmarks"]:
        probe = benchmark["name"]
        ours = {
            mode: our_times(options.ksweep, probe, f"--cache={mode}", *flags[probe])
            for mode in ("cold", "warm", "layer")
        }
        for i, state in enumerate(benchmark["states"]):
            rows.append(
                {
                    "probe": f"{probe} {state['name'].split()[-1]}",
                    "nvbench_cold_us": mean_us(state, "nv/cold/time/gpu/mean"),
                    "nvbench_batch_us": mean_us(state, "nv/batch/time/gpu/mean"),
                    **{f"{mode}_us": times[i] for mode, times in ours.items()},
                }
            )
    save(options.output, {"nvbench": peer["meta"]["version"]["nvbench"]["string"], "rows": rows})


if __name__ == "__main__":
    if sys.argv[1:2] == ["nvbench"]:
        run_nvbench(sys.argv[2])
    else:
        main()
