"""What a config needs to know of a function before anything runs."""

import inspect
import operator
import platform
import sys
from types import ModuleType
from typing import Any

from .failures import explanation, is_a
from .imports import reach_of
from .modules import load
from .stand_ins import Gpu, pretend_to_have

NAMED_VERSIONS = {"torch": "PyTorch", "triton": "Triton"}


def import_failure(error: BaseException) -> dict[str, Any]:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return {"missing_package": error.name, "interpreter": sys.executable}
    return {"error": "cannot be imported; correct it:\n" + explanation(error)}


def load_without_gpu(file: str) -> ModuleType:
    """Many files ask Triton or PyTorch for the device as they are imported."""
    try:
        return load(file)
    except (RuntimeError, AssertionError):
        if "triton" not in sys.modules:
            raise
    pretend_to_have(Gpu(arch=90, sm_count=132, most_shared_bytes=227 << 10))
    return load(file)


def answer(file: str, function: str) -> dict[str, Any]:
    try:
        module = load_without_gpu(file)
    except BaseException as error:
        return import_failure(error)
    try:
        found = operator.attrgetter(function)(module)
    except AttributeError:
        return {"functions": [name for name, value in vars(module).items() if callable(value)]}
    if is_a(found, {"KernelInterface"}):
        return {"error": f"has {function} as a Triton kernel; name a function that launches it"}
    try:
        parameters = inspect.signature(found).parameters.values()
    except (TypeError, ValueError):
        return {"error": f"gives {function} no signature; name a function that calls it"}
    if any(one.kind is one.POSITIONAL_ONLY and one.default is one.empty for one in parameters):
        return {"error": f"has {function} take arguments only by position; remove the /"}

    files, packages = reach_of(file)
    versions = [
        f"{title} {sys.modules[name].__version__}"
        for name, title in NAMED_VERSIONS.items()
        if hasattr(sys.modules.get(name), "__version__")
    ]
    return {
        "arguments": {
            one.name: one.default is one.empty
            for one in parameters
            if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
        },
        "takes_rest": any(one.kind is one.VAR_KEYWORD for one in parameters),
        "files": files,
        "versions": [f"Python {platform.python_version()}", *versions],
        "uses_triton": "triton" in packages or "triton" in sys.modules,
    }
