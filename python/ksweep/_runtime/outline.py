"""What the text of a Triton kernel and its wrapper says about their arguments."""

import ast
import contextlib
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from .layout import TYPE_OF_DTYPE

LAUNCH_OPTIONS = {"num_warps": [4, 8], "num_stages": [2, 3, 4]}
TUNABLE = re.compile(r"BLOCK|TILE|GROUP_(SIZE_)?M|CHUNK|^B[A-Z]$", re.IGNORECASE)
TYPE_NAMES = TYPE_OF_DTYPE | {"half": "f16", "float": "f32"}


def last_name(node: ast.AST) -> str:
    """`load` for tl.load and for tl.load(...)."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def names_in(node: ast.AST) -> list[str]:
    return [one.id for one in ast.walk(node) if isinstance(one, ast.Name)]


def calls_in(node: ast.AST, *names: str) -> Iterator[ast.Call]:
    return (one for one in ast.walk(node) if isinstance(one, ast.Call) and last_name(one) in names)


def assignments_in(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    for one in ast.walk(node):
        if isinstance(one, ast.Assign):
            target, value = one.targets[0], one.value
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                yield from zip(target.elts, value.elts, strict=False)
            else:
                yield target, value


def arguments_of(function: ast.FunctionDef) -> dict[str, ast.expr | None]:
    """Each with its default."""
    given = function.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults + given.kw_defaults
    pairs = zip(given.args + given.kwonlyargs, defaults, strict=True)
    return {argument.arg: default for argument, default in pairs}


def annotation_of(function: ast.FunctionDef, name: str) -> str:
    for one in function.args.args + function.args.kwonlyargs:
        if one.arg == name and one.annotation:
            return ast.unparse(one.annotation)
    return ""


def constant(node: ast.AST | None) -> Any:
    return node.value if isinstance(node, ast.Constant) else None


@dataclass
class Launch:
    kernel: ast.FunctionDef
    wrapper: ast.FunctionDef
    call: ast.Call

    def passed(self) -> dict[str, ast.expr]:
        """What the wrapper gives for each of the kernel's arguments."""
        by_position = dict(zip(arguments_of(self.kernel), self.call.args, strict=False))
        return by_position | {one.arg: one.value for one in self.call.keywords if one.arg}

    def required_besides(self, others: Container[str]) -> list[str]:
        """The wrapper's other arguments that have no default."""
        taken = arguments_of(self.wrapper).items()
        return [name for name, default in taken if default is None and name not in others]

    def pointers(self, *operations: str) -> set[str]:
        """The wrapper's names for what the kernel reaches by these operations."""
        bases = {last_name(name): value for name, value in assignments_in(self.kernel)}
        passed = self.passed()
        found = set()
        for call in calls_in(self.kernel, *operations):
            node = next(iter(call.args + [one.value for one in call.keywords]), None)
            # An address is a base plus offsets.
            for _ in range(100):
                if isinstance(node, ast.BinOp):
                    node = node.left
                elif isinstance(node, ast.Call) and node.args + node.keywords:
                    node = (node.args + [one.value for one in node.keywords])[0]
                elif isinstance(node, ast.Name) and node.id not in passed:
                    node = bases.get(node.id)
            if isinstance(node, ast.Name) and isinstance(passed.get(node.id), ast.Name):
                found.add(last_name(passed[node.id]))
        return found

    def tunables(self) -> dict[str, list[Any]]:
        """Those of its `autotune` configs, or else its tile sizes."""
        values: dict[str, list[Any]] = {}
        for config in (
            one for mark in self.kernel.decorator_list for one in calls_in(mark, "Config")
        ):
            pairs: list[tuple[Any, ast.expr]] = [(one.arg, one.value) for one in config.keywords]
            for given in config.args[:1]:
                if isinstance(given, ast.Dict):
                    pairs += zip(map(constant, given.keys), given.values, strict=True)
            for name, value in pairs:
                if constant(value) is not None and constant(value) not in values.get(name, []):
                    values.setdefault(name, []).append(constant(value))
        has_dot = any(calls_in(self.kernel, "dot"))
        for name in arguments_of(self.kernel):
            if "constexpr" in annotation_of(self.kernel, name) and TUNABLE.search(name):
                usual = [32, 64, 128] if has_dot else [256, 1024, 4096]
                if not self.follows_shape(name):
                    values.setdefault(name, [1, 8] if "GROUP" in name else usual)
        for name, usual in LAUNCH_OPTIONS.items():
            if has_dot or name == "num_warps":
                values.setdefault(name, usual)
        return {name: sorted(values[name]) for name in sorted(values)}

    def follows_shape(self, name: str) -> bool:
        """Such as a block that must hold a whole row."""
        if any(name in ast.unparse(mark) for mark in self.marks("heuristics")):
            return True
        given = self.passed().get(name)
        if isinstance(given, ast.Name):
            return self.computes(given.id)
        return given is not None and constant(given) is None

    def computes(self, name: str) -> bool:
        """Whether the wrapper gives that variable anything but a constant."""
        fixed = [one for one, value in assignments_in(self.wrapper) if constant(value) is not None]
        return any(
            isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store) and one.id == name
            for one in ast.walk(self.wrapper)
            if one not in fixed
        )

    def marks(self, name: str) -> list[ast.expr]:
        return [mark for mark in self.kernel.decorator_list if last_name(mark) == name]

    def dims(self, tensor: str) -> list[str]:
        """By the wrapper's own names. Empty where it does not say."""
        known: dict[int, str] = {}
        for target, value in assignments_in(self.wrapper):
            text = ast.unparse(value)
            if text in (f"{tensor}.shape", f"{tensor}.size()") and isinstance(target, ast.Tuple):
                known |= dict(enumerate(map(last_name, target.elts)))
            if match := re.fullmatch(rf"{tensor}\.(?:shape\[|size\()(\d)[\])]", text):
                known[int(match[1])] = last_name(target)
        used = re.findall(
            rf"\b{tensor}\.(?:shape\[|size\(|stride\()(\d)", ast.unparse(self.wrapper)
        )
        rank = max([*known, *map(int, used)], default=-1) + 1
        return [known.get(axis, "_").strip("_") or f"{tensor}_{axis}" for axis in range(rank)]

    def allocation(self, tensor: str) -> ast.Call | None:
        for target, value in assignments_in(self.wrapper):
            if last_name(target) == tensor and isinstance(value, ast.Call):
                return value
        return None


def type_in(allocation: ast.Call) -> str | None:
    with contextlib.suppress(KeyError, StopIteration):
        dtype = next(one.value for one in allocation.keywords if one.arg == "dtype")
        return TYPE_NAMES[last_name(dtype)]
    return None


def launches_in(tree: ast.Module) -> list[Launch]:
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    kernels = {one.name: one for one in functions if "jit" in map(last_name, one.decorator_list)}
    return [
        Launch(kernels[last_name(call.func.value)], wrapper, call)
        for wrapper in functions
        for call in ast.walk(wrapper)
        if isinstance(call, ast.Call)
        and isinstance(call.func, ast.Subscript)
        and last_name(call.func.value) in kernels
    ]
