"""Drafts a config from the text of a Triton kernel and its wrapper. Nothing is imported."""

import ast
import json
import os
import re
from typing import Any

from .adapter import adapter_text, reference_from, with_parameters
from .outline import (
    Launch,
    annotation_of,
    arguments_of,
    calls_in,
    constant,
    last_name,
    launches_in,
    names_in,
    type_in,
)

WRITES = ("store", "atomic_add", "atomic_max", "atomic_min")
REFERENCE = re.compile(r"(^|_)(ref|reference|naive|torch)($|_)")

CONFIG = """// What the kernel computes, and what to tune. The keys are in docs/python.md.
{{
  "$schema": ".ksweep/kernel.schema.json",
  "format": 1,
  "name": {name},
  // TODO: each axis's usual size.
  "shape": {shape},{defines}
  // TODO: check the types and dims, which are guesses where the wrapper does not give them.
  "buffers": {{
{buffers}
  }},
  "reference": {{"python": {reference}}},
  "implementations": {{
    "triton": {{
      "python": {function},
      // TODO: the values to try.
      "parameters": {parameters}
    }}
  }}
}}
"""

SWEEP = """// Where to measure the kernel.
{{
  "$schema": ".ksweep/sweep.schema.json",
  "format": 1,
  "kernel": {config},
  "cache": "layer",
  // TODO: the shapes that you serve.
  "shapes": {shapes}
}}
"""


def buffers_of(launch: Launch) -> dict[str, dict[str, Any]]:
    wrapper = launch.wrapper
    read, written = launch.pointers("load"), launch.pointers(*WRITES)
    with_attributes = {
        last_name(node.value) for node in ast.walk(wrapper) if isinstance(node, ast.Attribute)
    }
    taken = [
        name
        for name, default in arguments_of(wrapper).items()
        if default is None
        and (name in read | written | with_attributes or "Tensor" in annotation_of(wrapper, name))
    ]
    returned = [
        name
        for node in ast.walk(wrapper)
        if isinstance(node, ast.Return) and node.value
        for name in names_in(node.value)
        if name not in taken and launch.allocation(name)
    ]
    has_dot = any(calls_in(launch.kernel, "dot"))
    sizes = [name for name in launch.required_besides(taken) if name.lower().startswith("n")]
    usual = next(filter(None, map(launch.dims, taken)), sizes[:1] or ["n"])
    buffers: dict[str, dict[str, Any]] = {}
    for name in dict.fromkeys(taken + returned):
        allocation = launch.allocation(name) if name in returned else None
        role = "inout" if name in read else "out"
        dims = launch.dims(name) or usual
        if allocation and allocation.args:
            first = allocation.args[0]
            listed = first.elts if isinstance(first, (ast.Tuple, ast.List)) else allocation.args
            axes = {axis for one in buffers.values() for axis in one["dims"]}
            if last_name(first) in buffers:
                dims = buffers[last_name(first)]["dims"]
            elif set(map(last_name, listed)) <= axes:
                dims = list(map(last_name, listed))
        buffers[name] = {
            "type": (allocation and type_in(allocation)) or ("f16" if has_dot else "f32"),
            "dims": dims,
            "role": "out" if allocation else role if name in written else "in",
        }
        # Sums in another order differ by more than a rounding step near 0.
        if has_dot and buffers[name]["role"] != "in":
            buffers[name]["tolerance"] = {"nmse": 1e-5}
    return buffers


def parameters_of(launch: Launch) -> tuple[dict[str, list[Any]], list[str]]:
    """Each by the wrapper's name for it, and those that the wrapper does not take."""
    taken, passed = arguments_of(launch.wrapper), launch.passed()
    forwards_rest = launch.wrapper.args.kwarg and any(not one.arg for one in launch.call.keywords)
    own, missing = {}, {}
    for name, values in launch.tunables().items():
        alias = last_name(passed[name]) if name in passed else ""
        if alias in taken:
            default = constant(taken[alias])
            own[alias] = sorted({*values, default} - {None})
        elif forwards_rest and name not in passed:
            own[name] = values
        elif name not in taken:
            missing[name] = values
    # A wrapper that takes some is used as it is.
    return (own, []) if own else (missing, list(missing))


def files_for(launch: Launch, tree: ast.Module, file: str, folder: str) -> dict[str, str]:
    stem, wrapper = launch.kernel.name, launch.wrapper
    buffers = buffers_of(launch)
    parameters, missing = parameters_of(launch)
    shape = {axis: 1024 for one in buffers.values() for axis in one["dims"]}
    defines = {}
    for name in launch.required_besides([*buffers, *parameters, *shape]):
        if annotation_of(wrapper, name) == "float" or re.search("eps|alpha|beta|scale", name):
            defines[name] = 1e-6 if "eps" in name else 0.5
        else:
            shape[name] = 1024

    source, adapter = os.path.relpath(file, folder), f"{stem}_ksweep.py"
    function, added = f"{source}:{wrapper.name}", []
    if missing:
        tuned = with_parameters(launch, missing)
        tuned.name = "tuned"
        function = f"{adapter}:tuned"
        added.append(f"# A copy of {wrapper.name} that takes the parameters.\n{ast.unparse(tuned)}")
    references = [
        f"{source}:{one.name}"
        for one in tree.body
        if isinstance(one, ast.FunctionDef) and REFERENCE.search(one.name) and one is not wrapper
        if "jit" not in map(last_name, one.decorator_list) and arguments_of(one)
        if all(
            default or name in buffers | shape | defines
            for name, default in arguments_of(one).items()
        )
    ]
    if not references:
        first = {name: values[0] for name, values in parameters.items()}
        # The wrapper of an autotuned kernel would time every config.
        if missing and launch.marks("autotune"):
            added.append(reference_from(launch, "tuned", first))
        else:
            added.append(
                reference_from(launch, f"_original.{wrapper.name}", {} if missing else first)
            )

    text = json.dumps
    config = CONFIG.format(
        name=text(stem),
        shape=text(shape),
        defines=f'\n  // TODO: their values.\n  "define": {text(defines)},' if defines else "",
        buffers=",\n".join(f"    {text(name)}: {text(one)}" for name, one in buffers.items()),
        reference=text(references[0] if references else f"{adapter}:reference"),
        function=text(function),
        parameters=text(parameters),
    )
    shapes = {axis: [256, 1024, 4096] for axis in list(shape)[:1]}
    return ({adapter: adapter_text(file, folder, tree, added)} if added else {}) | {
        f"{stem}.config.json": config,
        f"{stem}.sweep.json": SWEEP.format(config=text(f"{stem}.config.json"), shapes=text(shapes)),
    }


def answer(file: str, folder: str, kernel: str) -> dict[str, Any]:
    """`kernel` names a kernel or a wrapper, or is empty. The sweep is the last of the files."""
    try:
        with open(file, "rb") as source:
            tree = ast.parse(source.read(), os.path.basename(file))
    except (SyntaxError, ValueError) as error:
        return {"error": f"it is not Python; correct it: {error}"}
    launches = launches_in(tree)
    if not launches:
        return {"error": "no function in it launches a @triton.jit kernel of this file; add one"}
    named = [one for one in launches if kernel in ("", one.kernel.name, one.wrapper.name)]
    names = list(dict.fromkeys(one.kernel.name for one in launches))
    if not named:
        return {"kernels": names}
    return {
        "kernels": names,
        "kernel": named[0].kernel.name,
        "files": files_for(named[0], tree, file, folder),
    }
