"""Dispatch tables."""

from typing import Any, TypedDict, cast

from ._command import Error, File, call

Value = int | float | bool | str


class Pick(TypedDict):
    implementation: str
    parameters: dict[str, Value]


class Table:
    """The module that `ksweep export --format python` writes, as an object."""

    def __init__(self, source: str) -> None:
        self._functions: dict[str, Any] = {}
        exec(compile(source, "<table>", "exec"), self._functions)

    @staticmethod
    def load(path: File, *flags: str) -> "Table":
        """Reads a table's JSON, or fits a table to results."""
        ended = call(["export", path, "--format", "python", *flags])
        if not ended.stdout:
            raise Error(ended.stderr.strip(), ended.returncode)
        return Table(ended.stdout)

    def select(self, /, **shape: int | str) -> Pick | None:
        return cast(Pick | None, self._functions["select"](**shape))

    def covers(self, /, **shape: int | str) -> bool:
        """Whether the shape lies inside what was measured."""
        return bool(self._functions["covers"](**shape))
