"""The Python that `init` writes where a wrapper takes no parameters, or there is no reference."""

import ast
import copy
import os
from pathlib import Path
from typing import Any

from .modules import module_name, root_of
from .outline import Launch, assignments_in, constant, last_name, names_in


def with_parameters(launch: Launch, names: list[str]) -> ast.FunctionDef:
    """A copy of the wrapper that takes these, and hands them to the kernel."""
    launch = copy.deepcopy(launch)
    wrapper, call, passed = launch.wrapper, launch.call, launch.passed()
    wrapper.decorator_list = []
    for name in names:
        wrapper.args.kwonlyargs.append(ast.arg(name))
        wrapper.args.kw_defaults.append(None)
        given = passed.get(name)
        if launch.computes(name):
            for node in ast.walk(wrapper):
                if isinstance(node, ast.Name) and node.id == name:
                    node.id = "usual_" + name
        # The grid may be computed from the same local variable.
        for target, value in assignments_in(wrapper):
            is_same = last_name(target) in (name, given and last_name(given))
            if is_same and constant(value) is not None:
                _replace(wrapper, value, ast.Name(name, ast.Load()))
        if given is None:
            call.keywords.append(ast.keyword(name, ast.Name(name, ast.Load())))
        else:
            _replace(call, given, ast.Name(name, ast.Load()))
    for node in ast.walk(wrapper):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not _changes_nothing(line)] or [ast.Pass()]
    if launch.marks("autotune"):
        assert isinstance(call.func, ast.Subscript)
        call.func.value = ast.Attribute(call.func.value, "fn")
    return wrapper


def _changes_nothing(line: ast.stmt) -> bool:
    return isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) == ast.unparse(line.value)


def _replace(tree: ast.AST, old: ast.AST, new: ast.AST) -> None:
    class Replacer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            return new if node is old else self.generic_visit(node)

    Replacer().visit(tree)


def reference_from(launch: Launch, function: str, fixed: dict[str, Any]) -> str:
    """Calls a function that takes the wrapper's arguments, and those that are `fixed`."""
    taken = launch.required_besides(fixed)
    given = [f"{name}={name}" for name in taken] + [f"{k}={v!r}" for k, v in fixed.items()]
    return (
        f"def reference({', '.join(taken)}):\n"
        "    # TODO: compute this in PyTorch. Until then, variants are only compared with one.\n"
        f"    return {function}({', '.join(given)})"
    )


def _names_of_module(tree: ast.Module) -> set[str]:
    names = set()
    for line in tree.body:
        if isinstance(line, (ast.FunctionDef, ast.ClassDef)):
            names.add(line.name)
        elif isinstance(line, (ast.Import, ast.ImportFrom)):
            names |= {(one.asname or one.name).partition(".")[0] for one in line.names}
        elif isinstance(line, (ast.Assign, ast.AnnAssign)):
            targets = line.targets if isinstance(line, ast.Assign) else [line.target]
            names |= {name for target in targets for name in names_in(target)}
    return names


def adapter_text(file: str, folder: str, tree: ast.Module, functions: list[str]) -> str:
    code = "\n\n\n".join(functions)
    borrowed = sorted(_names_of_module(tree) & set(names_in(ast.parse(code))))
    lines = ["import importlib"]
    if root_of(file) != Path(folder):
        place = os.path.relpath(root_of(file), folder)
        lines += ["import sys", "from pathlib import Path", ""]
        lines.append(f"sys.path.insert(0, str(Path(__file__).parent / {place!r}))")
    lines += ["", f"_original = importlib.import_module({module_name(file)!r})"]
    lines += [f"{name} = _original.{name}" for name in borrowed]
    return "\n".join(lines) + "\n\n\n" + code + "\n"
