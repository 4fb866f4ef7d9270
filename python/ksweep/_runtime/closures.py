"""Pickles kernels and hooks by value, so that a worker need not import their program."""

import builtins
import dis
import importlib
import io
import marshal
import operator
import pickle
import sys
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from .failures import is_a

JIT_OPTIONS = (
    "version",
    "do_not_specialize",
    "do_not_specialize_on_alignment",
    "debug",
    "noinline",
)
FUNCTION_FIELDS = (
    "__defaults__",
    "__kwdefaults__",
    "__annotations__",
    "__qualname__",
    "__module__",
)


def is_jitted(value: object) -> bool:
    return is_a(value, {"JITCallable", "JITFunction", "InterpretedFunction"})


def _global_names(code: CodeType) -> set[str]:
    names = {one.argval for one in dis.get_instructions(code) if one.opname == "LOAD_GLOBAL"}
    return names.union(*(_global_names(one) for one in code.co_consts if isinstance(one, CodeType)))


def globals_of(function: FunctionType) -> dict[str, Any]:
    return {
        name: function.__globals__[name]
        for name in _global_names(function.__code__) & function.__globals__.keys()
    }


def _is_importable(value: Any) -> bool:
    try:
        module = sys.modules[value.__module__]
        return (
            value.__module__ != "__main__"
            and operator.attrgetter(value.__qualname__)(module) is value
        )
    except (AttributeError, KeyError):
        return False


def _empty_function(code: bytes) -> FunctionType:
    loaded = marshal.loads(code)
    cells = tuple(CellType() for _ in loaded.co_freevars)
    return FunctionType(loaded, {"__builtins__": builtins}, closure=cells)


def _fill_function(function: FunctionType, state: tuple[Any, ...]) -> None:
    names, cells, fields = state
    function.__globals__.update(names, __name__=fields[-1])
    for cell, value in zip(function.__closure__ or (), cells, strict=True):
        cell.cell_contents = value
    for name, value in zip(FUNCTION_FIELDS, fields, strict=True):
        setattr(function, name, value)


def _jitted(kind: Any, function: FunctionType, options: dict[str, Any]) -> Any:
    return kind(function, **options)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and value.__name__ != "__main__":
            return importlib.import_module, (value.__name__,)
        if is_a(value, {"Tensor"}):
            raise pickle.PicklingError("it reaches a tensor that is none of its arguments")
        if is_jitted(value):
            options = {name: vars(value)[name] for name in JIT_OPTIONS if name in vars(value)}
            return _jitted, (type(value), value.fn, options)
        if not isinstance(value, FunctionType) or _is_importable(value):
            return NotImplemented
        # Triton reads the text, whose annotations name its modules too.
        names = globals_of(value) | {
            name: one
            for name, one in value.__globals__.items()
            if isinstance(one, ModuleType) and one.__name__.partition(".")[0] == "triton"
        }
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        state = (names, cells, [getattr(value, name) for name in FUNCTION_FIELDS])
        return _empty_function, (marshal.dumps(value.__code__),), state, None, None, _fill_function


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()
