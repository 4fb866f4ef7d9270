#!/usr/bin/env python3
"""Holds the timer, cache modes, counters and decode kernel to known times and ceilings."""

from pathlib import Path

from common import DECODE_SWEEP, ROOT, Json, ksweep, parser, save

PROBES = ROOT / "bench/probes"
UPSTREAM_DESIGN = {
    "CTAS": 8,
    "EARLY_GATES": True,
    "TILE_ROWS": 8,
    "STAGES": 2,
    "THREADS": 128,
    "SM_THREADS": 512,
}
STATE_MIB_PER_SEQUENCE = 2


def winners(binary: Path, probe: str, *flags: str) -> dict[int, Json]:
    """Each shape's winner, by the value of the probe's one axis."""
    shapes = ksweep(binary, "run", PROBES / f"{probe}.json", *flags)["shapes"]
    return {next(iter(shape["shape"].values())): shape["winner"] for shape in shapes}


def times(binary: Path, probe: str, *flags: str) -> dict[int, float]:
    return {size: winner["time_us"] for size, winner in winners(binary, probe, *flags).items()}


def decode_row(shape: Json, update: dict[int, Json], ceiling: float) -> Json:
    batch = shape["shape"]["batch"]
    upstream = next(one for one in shape["variants"] if one["parameters"] == UPSTREAM_DESIGN)
    return {
        "batch": batch,
        "winner_us": shape["winner"]["time_us"],
        "upstream_us": upstream["time_us"],
        "baseline_us": shape["baseline"]["time_us"],
        "plain_update_us": update[batch * STATE_MIB_PER_SEQUENCE]["time_us"],
        "share_of_ceiling": round(shape["winner"]["gb_per_s"] / ceiling, 4),
    }


def counted_mib(binary: Path, mode: str) -> dict[str, float]:
    flags = ("--shape", "mib=16", "--cache", mode, "--counters", "memory")
    counters = winners(binary, "read", *flags)[16]["counters"]
    return {way: round(counters[f"dram_{way}_bytes"] / 2**20, 3) for way in ("read", "write")}


def with_and_without(counted: Json, plain: Json) -> Json:
    """Of the baseline, which is the same variant in both runs."""
    times = [shape["baseline"]["time_us"] for shape in (counted, plain)]
    return {"batch": plain["shape"]["batch"], "us": times, "ratio": round(times[0] / times[1], 4)}


def main() -> None:
    options = parser(__doc__, "results/h100/measurement.json").parse_args()
    binary = options.ksweep
    update = winners(binary, "update")
    # At 1 GiB, what is still in L2 when the kernel ends no longer flatters the rate.
    ceiling = max(update[1024]["gb_per_s"], winners(binary, "copy")[1024]["gb_per_s"])
    decode = ksweep(binary, "run", DECODE_SWEEP, "--cache=cold")
    plain = ksweep(binary, "run", DECODE_SWEEP, "--cache=cold", "--counters", "none")
    figures = {
        "environment": decode["environment"],
        "spin_us": {
            timer: times(binary, "spin", "--timer", timer) for timer in ("cupti", "events")
        },
        "at_16_mib_us": {
            probe: {
                mode: times(binary, probe, "--shape", "mib=16", "--cache", mode)[16]
                for mode in ("cold", "warm", "steady", "memset")
            }
            for probe in ("read", "update")
        },
        "counted_mib_of_16": {mode: counted_mib(binary, mode) for mode in ("cold", "warm")},
        "with_and_without_counters": list(map(with_and_without, decode["shapes"], plain["shapes"])),
        "read_ceiling_gb_per_s": winners(binary, "read", "--shape", "mib=1024")[1024]["gb_per_s"],
        "read_write_ceiling_gb_per_s": ceiling,
        "decode": [decode_row(shape, update, ceiling) for shape in decode["shapes"]],
    }
    save(options.output, figures)


if __name__ == "__main__":
    main()
