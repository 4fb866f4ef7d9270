"""Writes a sweep for each kernel whose calls were saved, and lists the kernels for `apply`."""

import itertools
import json
import shutil
from pathlib import Path
from typing import Any

from .autotuned import SIZE_AXIS, split_name
from .record import shapes_in

Json = dict[str, Any]

# A few rounding steps of a call's narrowest float, which its sums may pass through.
TOLERANCES = {"f64": 1e-9, "f32": 1e-3, "f16": 4e-3, "bf16": 2e-2, "e4m3": 0.125, "e5m2": 0.25}
WARPS, STAGES = (1, 2, 4, 8, 16), (1, 2, 3, 4, 5)

PROGRAMS = """# Written by `ksweep tune`. Its programs launch the calls that are saved beside it.
import torch  # So that ksweep imports it only once.
from _runtime import replay


def load(ksweep_call, {names}):
    replay.load(__file__, ksweep_call, dict({pairs}))


def launch(ksweep_call, config, {names}):
    import triton  # So that ksweep compiles ahead.

    replay.launch(__file__, ksweep_call, config, dict({pairs}))


def reference(ksweep_call, ksweep_reference, {names}):
    launch(ksweep_call, ksweep_reference, {names})
"""


def _is_at(call: Json) -> str:
    return " && ".join(f"{name} == {value!r}" for name, value in call["axes"].items())


def _by_shape(calls: list[Json], values: list[Any], otherwise: Any = None) -> str:
    last = values[-1] if otherwise is None else otherwise
    pairs = zip(calls, values, strict=True)
    return "".join(f"{_is_at(c)} ? {v!r} : " for c, v in pairs if v != last) + repr(last)


def _any_of(configs: list[str]) -> str:
    """In halves, since an expression's depth is limited."""
    if len(configs) == 1:
        return f"config == {configs[0]!r}"
    return f"({_any_of(configs[: len(configs) // 2])} || {_any_of(configs[len(configs) // 2 :])})"


def _widened(configs: list[str]) -> list[str]:
    more = [
        f"{split_name(name)[0]} num_warps={warps} num_stages={stages}".lstrip()
        for name, warps, stages in itertools.product(configs, WARPS, STAGES)
    ]
    return list(dict.fromkeys(configs + more))


def _tolerance(calls: list[Json], uses: list[Json]) -> Json:
    """Each call has its own, so that a coarse or large one hides no fault at another."""
    # An output shows no scale where it happened to hold the right values already.
    largest = max(one.get("scale", 0) for one in uses)
    rels = [
        max(TOLERANCES.get(one["type"], 0) for one in call["buffers"].values())
        if use["type"] in TOLERANCES
        else 0
        for call, use in zip(calls, uses, strict=True)
    ]
    bounds = [rel * use.get("scale", largest) for rel, use in zip(rels, uses, strict=True)]
    return {"rel": _by_shape(calls, rels), "abs": _by_shape(calls, bounds)}


def _buffers(calls: list[Json]) -> Json:
    saved = [call["buffers"] for call in calls]
    buffers = {}
    for name in dict.fromkeys(name for own in saved for name in own):
        uses = [own.get(name, {"type": "u8", "size": 0}) for own in saved]
        buffer: Json = {
            "type": _by_shape(calls, [one["type"] for one in uses]),
            "size": _by_shape(calls, [one["size"] for one in uses]),
            "role": "in",
            "fill": "zeros",
        }
        if any(one.get("is_written") for one in uses):
            buffer |= {"role": "inout", "reset": True}
        if any("scale" in one for one in uses):
            buffer["tolerance"] = _tolerance(calls, uses)
        buffers[name] = buffer
    return buffers


def _sweep(kernel: Json, calls: list[Json]) -> Json:
    if len({json.dumps(call["axes"]) for call in calls}) < len(calls):
        for call in calls:
            call["axes"][SIZE_AXIS] = call.get(SIZE_AXIS, 0)
    # An axis holds one kind of value.
    for name in calls[0]["axes"]:
        if any(isinstance(call["axes"][name], str) for call in calls):
            for call in calls:
                call["axes"][name] = str(call["axes"][name])
    configs = list(dict.fromkeys(name for call in calls for name in call["configs"]))
    return {
        "format": 1,
        "kernel": {
            "name": kernel["stem"],
            "description": f"Source {kernel['digest']}, under Triton {kernel['triton']}.",
            "target": kernel["target"],
            "arrays": "torch",
            "shape": calls[0]["axes"],
            "define": {
                "ksweep_call": _by_shape(calls, [call["folder"] for call in calls], ""),
                "ksweep_reference": _by_shape(calls, [call["configs"][0] for call in calls]),
            },
            "buffers": _buffers(calls),
            "prepare": {"python": "programs.py:load"},
            "reference": {"python": "programs.py:reference"},
            "implementations": {
                "triton": {
                    "python": "programs.py:launch",
                    "parameters": {"config": configs},
                    "require": [
                        f"!({_is_at(call)}) || {_any_of(call['configs'])}"
                        for call in calls
                        if len(call["configs"]) < len(configs)
                    ],
                }
            },
            "baseline": {
                "implementation": "triton",
                "parameters": {"config": {"expression": "ksweep_reference"}},
            },
        },
        "shapes": [call["axes"] | {"weight": call["weight"]} for call in calls],
    }


def _write_sweep(folder: Path, kernel: Json) -> None:
    calls = []
    for shape in shapes_in(folder):
        call = json.loads((shape / "call.json").read_text())
        count = (shape / "count").stat().st_size if (shape / "count").exists() else 1
        configs = _widened(call["configs"]) if kernel["is_widened"] else call["configs"]
        calls.append(call | {"folder": shape.name, "weight": count, "configs": configs})
    sweep = _sweep(kernel, calls)
    names = list(sweep["kernel"]["buffers"])
    pairs = ", ".join(f"{name}={name}" for name in names)
    (folder / "programs.py").write_text(PROGRAMS.format(names=", ".join(names), pairs=pairs))
    (folder / "sweep.json").write_text(json.dumps(sweep, indent=2))


def _sort_out(calls: Path) -> tuple[dict[str, Json], list[str]]:
    """The kernels by folder, and the folders of their earlier source."""
    current: dict[str, Json] = {}
    superseded = []
    last_runs: dict[tuple[str, str], str] = {}
    for file in sorted(calls.glob("*/kernel.json"), key=lambda one: -one.stat().st_mtime_ns):
        facts = json.loads(file.read_text())
        # One run may call a function under several lists of configs.
        if last_runs.setdefault((facts["file"], facts["name"]), facts["run"]) != facts["run"]:
            superseded.append(file.parent.name)
        elif shapes_in(file.parent):
            current[file.parent.name] = facts
    # In the order of their first calls, which is also that in which they were compiled ahead.
    return dict(reversed(current.items())), superseded


def _files_of(root: Path, stem: str) -> list[Path]:
    return [root / (stem + suffix) for suffix in (".json", "_table.json", "_table.py")]


def _free_stem(root: Path, name: str, listed: dict[str, Json]) -> str:
    taken = {one["stem"] for one in listed.values()}
    stems = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(
        stem
        for stem in stems
        if stem not in taken and not any(map(Path.exists, _files_of(root, stem)))
    )


def answer(folder: str, widen: bool) -> Json:
    root = Path(folder)
    listing, calls = root / "ksweep_tables.json", root / "ksweep_calls"
    earlier = json.loads(listing.read_text())["kernels"] if listing.exists() else []
    listed = {one["calls"]: one for one in earlier}
    # Calls that were half saved when a process died.
    for draft in filter(Path.is_dir, list(calls.glob("*/.*"))):
        shutil.rmtree(draft)
    current, superseded = _sort_out(calls)
    for name in superseded:
        shutil.rmtree(calls / name)
        for file in _files_of(root, listed.pop(name)["stem"]) if name in listed else []:
            file.unlink(missing_ok=True)
    sweeps = []
    for name, facts in current.items():
        if name not in listed:
            stem = _free_stem(root, facts["name"], listed)
            listed[name] = {"stem": stem, "calls": name, "is_widened": False}
        listed[name] |= {key: facts[key] for key in ("name", "digest", "triton", "target")}
        listed[name]["is_widened"] |= widen
        sweep = calls / name / "sweep.json"
        sweeps.append(listed[name] | {"sweep": str(sweep), "was_swept": sweep.exists()})
        _write_sweep(calls / name, listed[name])
    listing.write_text(json.dumps({"format": 1, "kernels": list(listed.values())}, indent=2) + "\n")
    return {"kernels": sweeps}
