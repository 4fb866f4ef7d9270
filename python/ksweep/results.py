"""Sweeps and their results."""

import gzip
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._command import Error, File, call
from .table import Table, Value


@dataclass(frozen=True)
class Winner:
    shape: dict[str, int | str]
    implementation: str
    parameters: dict[str, Value]
    time_us: float


@dataclass(frozen=True)
class Results:
    path: Path
    data: dict[str, Any] = field(repr=False)  # The whole file. Its keys are in docs/results.md.

    @property
    def winners(self) -> list[Winner]:
        """One for each shape at which a variant passed."""
        return [
            Winner(one["shape"], best["implementation"], best["parameters"], best["time_us"])
            for one in self.data["shapes"]
            if (best := one.get("winner"))
        ]

    def table(self, *flags: str) -> Table:
        """Fits a table. The flags are those of `ksweep export`."""
        return Table.load(self.path, *flags)


def load(path: File) -> Results:
    """Reads a results file, plain or gzipped."""
    contents = Path(path).read_bytes()
    data = json.loads(gzip.decompress(contents) if contents.startswith(b"\x1f\x8b") else contents)
    if not isinstance(data, dict) or not {"shapes", "implementations"} <= data.keys():
        raise Error(f"{path}: it holds no results; name a file that `ksweep run` wrote", 2)
    return Results(Path(path).absolute(), data)


def run(sweep: File, *flags: str, output: File) -> Results:
    """Runs a sweep, given by its path or a bundled one's name. The flags are `ksweep run`'s."""
    call(["run", sweep, "-o", output, *flags])
    return load(output)
