#!/usr/bin/env python3
"""Races three families with their fastest peers, each in one sweep that verifies both sides.

It needs flashinfer-python, sgl-deep-gemm and humming-kernels.
"""

import json
import os
import re
import sys
from importlib import metadata
from pathlib import Path

from common import ROOT, TIMING_ONLY, Json, ksweep, parser, save

PEERS = ROOT / "bench/peers"
PACKAGES = {"FlashInfer": "flashinfer-python", "DeepGEMM": "sgl-deep-gemm"}
PACKAGES |= {"Humming": "humming-kernels"}
# Peers compile at their first call. Every variant gets as many samples, however far behind it is.
FLAGS = (*TIMING_ONLY, "--timeout=60", "--search=exhaustive", "--samples=21")


def config_text(family: str) -> str:
    text = (ROOT / f"configs/{family}.json").read_text()
    return re.sub(r"(?m)^ *//.*", "", text).replace('"../', f'"{ROOT}/')


def python(name: str) -> Json:
    return {"python": f"{PEERS / name}"}


def prepared(kind: str, size: str, value: int | str = 0) -> Json:
    return {"type": kind, "size": size, "role": "in", "fill": {"constant": value}}


def generated(kind: str, size: str, function: str) -> Json:
    return prepared(kind, size) | {"fill": {"generator": python(function)}}


def prefill() -> Json:
    kernel = json.loads(config_text("gdn_prefill"))
    data = Path(str(metadata.distribution(PACKAGES["FlashInfer"]).locate_file("flashinfer/data")))
    kernel["buffers"] |= {
        "decay": prepared("f32", "gates"),
        "starts": prepared("i64", "batch + 1"),
        "workspace": {"type": "u8", "size": "128 * device.sm_count", "role": "scratch"},
    }
    kernel["prepare"] = python("flashinfer_inputs.py:prepare")
    sizes = [f"i32({one})" for one in ("batch", "tokens", "heads", "value_heads")]
    buffers = ["q", "k", "v", "decay", "beta", "starts", "s0", "s1", "o", "workspace"]
    kernel["implementations"]["FlashInfer"] = {
        "source": f"{PEERS}/flashinfer_prefill.cu",
        "launcher": True,
        "include": [
            f"{data / one}" for one in ("include", "cutlass/include", "cutlass/tools/util/include")
        ],
        "flags": ["-DFLAT_SM90A_ENABLED", "-DNDEBUG", "-use_fast_math", "--expt-relaxed-constexpr"],
        "tolerance": kernel["implementations"]["wgmma"]["tolerance"],
        "launch": {
            "entry": "flashinfer_prefill",
            "args": [*buffers, *sizes, "f32(scale)", "i32(device.sm_count)"],
        },
    }
    shapes: list[Json] = [
        {"batch": 1, "tokens": [512, 2048, 4096]},
        {"batch": 4, "tokens": [512, 2048]},
    ]
    return {"kernel": kernel, "shapes": [one | {"dtype": "bf16"} for one in shapes]}


def indexer() -> Json:
    kernel = json.loads(config_text("lightning_indexer"))
    # The peer reads no mask. Ours still reads these zeros.
    kernel["buffers"]["mask"]["fill"] = "zeros"
    kernel["buffers"] |= {
        "codes": generated("e4m3", "keys * size", "deep_gemm_calls.py:key_codes"),
        "scales": generated("f32", "keys", "deep_gemm_calls.py:key_scales"),
        "starts": prepared("i32", "tokens"),
        "ends": prepared("i32", "tokens", "keys"),
    }
    tolerance = {"tolerance": kernel["implementations"]["wgmma"]["tolerance"]}
    kernel["implementations"]["DeepGEMM"] = python("deep_gemm_calls.py:indexer") | tolerance
    # At the largest shape a launch of the float kernels takes a quarter of a second.
    kernel["implementations"]["vector"]["require"].append("tokens == 1")
    shapes: list[Json] = [{"keys": 4096, "tokens": [1, 512]}, {"keys": 65536, "tokens": 2048}]
    return {"kernel": kernel, "shapes": [one | {"heads": 64, "key_type": "e4m3"} for one in shapes]}


def moe() -> Json:
    kernel = json.loads(config_text("moe_grouped_gemm"))
    # One masked layout for all: each expert has room for whole tiles of every size.
    del kernel["layout"]
    for key in ("prepare", "buffers"):
        kernel[key] = json.loads(json.dumps(kernel[key]).replace("BLOCK_M", "384"))
    kernel["define"]["expert_rows"] = "384"
    kernel["buffers"] |= {
        "sfa_by_block": prepared("f32", "rows * k_blocks"),
        "packed": prepared("u8", "E * N * (K * weight_bits / 8 + K / 32 + 8)"),
    }
    kernel["prepare"] += map(python, ["deep_gemm_calls.py:prepare_moe", "humming_calls.py:prepare"])
    kernel["implementations"] |= {
        "DeepGEMM": python("deep_gemm_calls.py:moe")
        | {"require": ["weights == 'fp8'"], "tolerance": {"D": {"row_nmse": 2e-5}}},
        # It may add partial sums in bf16.
        "Humming": python("humming_calls.py:moe") | {"tolerance": {"D": {"row_nmse": 1e-4}}},
    }
    shapes: list[Json] = [
        {"E": 128, "topk": 2, "N": 5120, "K": 2048, "tokens": [1, 32, 512, 4096]},
        {"E": 256, "topk": 8, "N": 6144, "K": 256, "tokens": [1, 32, 512, 4096]},
        {"E": 128, "topk": 6, "N": 4096, "K": 4096, "tokens": 512, "weights": "fp4"},
    ]
    return {"kernel": kernel, "shapes": [one | {"grouping": "masked"} for one in shapes]}


def rows_of(family: str, shape: Json) -> list[Json]:
    variants = [one for one in shape["variants"] if one["status"] != "excluded"]
    if failed := [one for one in variants if one["status"] != "ok"]:
        raise RuntimeError(f"at {shape['shape']}: {json.dumps(failed[0], indent=2)}")
    own = [one for one in variants if one["implementation"] not in PACKAGES]
    ours = min(own, key=lambda one: one["time_us"])
    return [
        {
            "family": family,
            "shape": shape["shape"],
            "peer": peer["implementation"],
            "ours_us": ours["time_us"],
            "peer_us": peer["time_us"],
            "ours": {key: ours[key] for key in ("implementation", "parameters")},
            "bytes": shape["work"]["bytes"],
        }
        for peer in variants
        if peer["implementation"] in PACKAGES
    ]


def main() -> None:
    sweeps = {"gdn_prefill": prefill, "lightning_indexer": indexer, "moe_grouped_gemm": moe}
    arguments = parser(__doc__, "results/h100/peers.json")
    arguments.add_argument("families", nargs="*", default=sweeps, help="the others keep their rows")
    given = arguments.parse_args()
    os.environ["KSWEEP_PYTHON"] = sys.executable
    rows = json.loads(given.output.read_text())["rows"] if given.output.exists() else []
    for family in given.families:
        # FlashInfer takes minutes to build, and its build is cached only for the same folder.
        sweep = ROOT / f"build/peer_sweeps/{family}.json"
        save(sweep, {"format": 1} | sweeps[family]())
        results = ksweep(given.ksweep, "run", sweep, *FLAGS)
        rows = [one for one in rows if one["family"] != family]
        rows += [row for shape in results["shapes"] for row in rows_of(family, shape)]
        versions = {name: metadata.version(name) for name in PACKAGES.values()}
        save(
            given.output,
            {"environment": results["environment"], "versions": versions, "rows": rows},
        )


if __name__ == "__main__":
    main()
