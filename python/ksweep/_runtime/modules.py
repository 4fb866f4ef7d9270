"""Imports the user's files. Those of different folders, such as two branches, stay apart."""

import functools
import importlib
import importlib.util
import os
import sys
import sysconfig
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

_COMMON_PATH = list(sys.path)
_NOT_THE_USERS = (sysconfig.get_path("stdlib") + os.sep, os.path.dirname(__file__))


@functools.cache
def is_users(path: str) -> bool:
    """Whether the user may edit it. That includes packages that were installed as editable."""
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)
    return os.path.exists(path) and not is_installed and not path.startswith(_NOT_THE_USERS)


def place_of(module: object) -> str:
    """Its file, or a namespace package's folder. Lazy modules are not woken."""
    names = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
    place = names.get("__file__")
    if place is None and names.get("__spec__") is not None:
        place = next(iter(getattr(names.get("__path__"), "_path", [])), None)
    return os.path.abspath(place) if isinstance(place, str) else ""


@dataclass
class Tree:
    """A folder of the user's, with the search path and the modules that its files brought in."""

    path: list[str]
    modules: dict[str, ModuleType] = field(default_factory=dict)
    by_file: dict[tuple[str, str], ModuleType] = field(default_factory=dict)

    def leave(self) -> None:
        self.path = [
            entry
            for entry in sys.path
            if entry not in _COMMON_PATH and is_users(os.path.abspath(entry))
        ]
        sys.path[:] = [entry for entry in sys.path if entry not in self.path]
        folders = tuple(os.path.join(os.path.abspath(entry), "") for entry in self.path)
        self.modules = {
            name: sys.modules.pop(name)
            for name, module in list(sys.modules.items())
            if (place := place_of(module)).startswith(folders) and is_users(place)
        }

    def enter(self) -> None:
        sys.path[:0] = self.path
        sys.modules.update(self.modules)


_trees: dict[Path, Tree] = {}
_entered: list[Tree] = []


@functools.cache
def root_of(file: str) -> Path:
    folder = Path(file).parent
    while (folder / "__init__.py").exists() and folder != folder.parent:
        folder = folder.parent
    return folder


def enter_tree_of(file: str) -> Tree:
    root = root_of(file)
    tree = _trees.setdefault(root, Tree([str(root)]))
    if not _entered or _entered[0] is not tree:
        if _entered:
            _entered.pop().leave()
        tree.enter()
        _entered.append(tree)
    return tree


def _executed(spec: ModuleSpec | None, is_listed: bool) -> ModuleType:
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    if is_listed:
        sys.modules[spec.name] = module
    try:
        spec.loader.exec_module(module)
    except BaseException:
        if is_listed:
            sys.modules.pop(spec.name, None)
        raise
    return module


def module_name(file: str) -> str:
    parts = Path(file).relative_to(root_of(file)).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def _imported(file: str) -> ModuleType:
    name = module_name(file)
    if Path(file).parent != root_of(file):
        return importlib.import_module(name)
    if place_of(sys.modules.get(name)) == file:
        return sys.modules[name]
    # The file may have the name of a library, such as select.py.
    while name in sys.modules:
        name += "_"
    return _executed(importlib.util.spec_from_file_location(name, file), True)


def _copied(module: ModuleType) -> ModuleType:
    try:
        return _executed(module.__spec__, False)
    except Exception:
        # Some files can run only once, such as those that register a PyTorch operator.
        return module


def load(file: str, copy: str = "") -> ModuleType:
    """Each `copy` runs the file again, and so has global variables of its own."""
    loaded = enter_tree_of(file).by_file
    if (file, copy) not in loaded:
        loaded[file, copy] = _copied(load(file)) if copy else _imported(file)
    return loaded[file, copy]
