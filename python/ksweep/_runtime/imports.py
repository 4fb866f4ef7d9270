"""Which of the user's files a program may run."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path

from .modules import is_users, place_of


def _files_along(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        folder /= part
        yield from (folder / "__init__.py", folder.parent / f"{part}.py")


def _files_of(name: str) -> Iterator[Path]:
    top, *rest = name.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return
    if spec is not None:
        yield Path(spec.origin or "")
        for folder in spec.submodule_search_locations or []:
            yield from _files_along(Path(folder), rest)


def _imports_in(file: Path) -> Iterator[tuple[int, str]]:
    """Each name with its count of leading dots."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        if isinstance(node, ast.ImportFrom):
            lead = f"{node.module}." if node.module else ""
            yield from ((node.level, lead + alias.name) for alias in node.names)


def reach_of(file: str) -> tuple[list[str], set[str]]:
    """The user's files and the packages that they name. Imports inside functions count too."""
    pending = [file] + [place_of(module) for module in list(sys.modules.values())]
    files: set[str] = set()
    packages: set[str] = set()
    while pending:
        path = pending.pop()
        if path in files or not (path == file or is_users(path)) or not Path(path).is_file():
            continue
        files.add(path)
        for dots, name in _imports_in(Path(path)) if path.endswith(".py") else []:
            if dots == 0:
                packages.add(name.split(".")[0])
                pending += map(str, _files_of(name))
            elif dots <= len(Path(path).parents):
                pending += map(str, _files_along(Path(path).parents[dots - 1], name.split(".")))
    return sorted(files), packages
