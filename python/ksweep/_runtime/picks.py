"""Runs autotuned kernels with the picks of `ksweep tune`, and never times anything."""

import copy
import json
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .autotuned import SIZE_AXIS, Invocation, identity_of, name_of, say, split_name

Json = dict[str, Any]


def _config_named(name: str, allowed: list[Any]) -> Any:
    """None where the kernel's own pruning leaves it out."""
    shared, options = split_name(name)
    alike = [one for one in allowed if split_name(name_of(one))[0] == shared]
    for config in alike:
        if name_of(config) == name:
            return config
    if not alike:
        return None
    widened = copy.copy(alike[0])
    vars(widened).update(options)
    return widened


class Picks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._kernels: list[Json] = json.loads((folder / "ksweep_tables.json").read_text())[
            "kernels"
        ]
        self._tables: dict[Any, Json | None] = {}
        self._configs: dict[tuple[Any, ...], dict[int, Any]] = {}

    def takes(self, tuner: Any) -> bool:
        if tuner not in self._tables:
            self._tables[tuner] = self._table_for(tuner)
        return self._tables[tuner] is not None

    def _table_for(self, tuner: Any) -> Json | None:
        own = identity_of(tuner)
        reason = "it has no table"
        for kernel in self._kernels:
            file = self._folder / f"{kernel['stem']}_table.py"
            if kernel["name"] != own["name"] or not file.exists():
                continue
            table = runpy.run_path(str(file))
            if kernel["digest"] != own["digest"]:
                reason = "its table is for other source or other configs"
            elif kernel["triton"] != own["triton"]:
                reason = f"its table is for Triton {kernel['triton']}, not {own['triton']}"
            elif not _is_for_this_device(kernel, table):
                reason = f"its table is for another device, {table['DEVICES'][0]}"
            else:
                return table | {key: kernel[key] for key in ("stem", "is_widened")}
        say(f"warning: {own['name']}: {reason}, so Triton tunes it; run `ksweep tune` again")
        return None

    def run(self, tuner: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = Invocation(tuner, args, kwargs)
        table = self._tables[tuner]
        assert table is not None
        by_size = self._configs.setdefault((tuner, *call.key()), {})
        size = call.size_class() if SIZE_AXIS in table["AXES"] else 0
        if size in by_size:
            return call.launch(by_size[size])
        allowed = call.allowed_configs()
        if not by_size:
            call.reset(allowed[0])
        by_size[size], result = call.first_working(self._choices(call, table, allowed))
        return result

    def _choices(self, call: Invocation, table: Json, allowed: list[Any]) -> Iterator[Any]:
        """The pick, then the table's other variants, then the rest with the failed ones last."""
        shape = {
            name: str(value) if isinstance(table["AXES"][name], str) else value
            for name, value in (call.axes() | {SIZE_AXIS: call.size_class()}).items()
            if isinstance(table["AXES"].get(name), (str, type(value)))
        }
        names = set(map(name_of, allowed))
        for pick in filter(None, [table["select"](**shape), *table["VARIANTS"]]):
            name = pick["parameters"]["config"]
            config = _config_named(name, allowed)
            if config is not None and (name in names or table["is_widened"]):
                yield config
        results = json.loads((self._folder / f"{table['stem']}.json").read_text())
        failed = {
            one["parameters"]["config"]
            for shape in results["shapes"]
            for one in shape["variants"]
            if one["status"] not in ("ok", "excluded")
        }
        yield from sorted(allowed, key=lambda config: name_of(config) in failed)


def _is_for_this_device(kernel: Json, table: Json) -> bool:
    if sys.modules["triton"].knobs.runtime.interpret:
        return bool(kernel["target"] == "host")
    return sys.modules["torch"].cuda.get_device_name() in table["DEVICES"]
