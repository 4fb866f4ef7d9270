"""A kernel under `triton.autotune`, and one call of it."""

import hashlib
import inspect
import re
import sys
from collections.abc import Iterable
from typing import Any

from .closures import globals_of, is_jitted
from .failures import COMPILE_ERRORS, is_a
from .layout import TYPE_OF_DTYPE

WIDENED = ("num_warps", "num_stages")
SIZE_AXIS = "tensor_bytes"


def say(text: str) -> None:
    print(f"ksweep: {text}", file=sys.stderr, flush=True)


def word(value: object) -> str:
    """The same in every process, and safe inside the quotes of an expression."""
    return re.sub(r"[^\w.+-]+", "_", str(getattr(value, "__name__", value)), flags=re.ASCII)


def name_of(config: Any) -> str:
    """As in "BLOCK=64 num_warps=4 num_stages=3". The last two are always there."""
    values = config.all_kwargs()
    own = [
        name for name in values if name not in WIDENED and (name, values[name]) != ("num_ctas", 1)
    ]
    return " ".join(f"{name}={word(values.get(name))}" for name in [*own, *WIDENED])


def split_name(name: str) -> tuple[str, dict[str, int]]:
    """The part that widening leaves alone, and the rest."""
    words = name.split(" ")
    pairs = (one.partition("=") for one in words[-2:])
    return " ".join(words[:-2]), {key: int(value) for key, _, value in pairs if value != "None"}


def jitted_in(tuner: Any) -> Any:
    while not is_jitted(tuner):
        tuner = tuner.fn
    return tuner


def source_digest(kernel: Any) -> str:
    """Of its text, the kernels that it calls, and the constants that they read."""
    texts: list[str] = []
    pending, seen = [kernel], set()
    while pending:
        function = pending.pop().fn
        if function in seen:
            continue
        seen.add(function)
        texts.append(inspect.getsource(function))
        reached = globals_of(function) | dict(inspect.getclosurevars(function).nonlocals)
        for name, value in sorted(reached.items()):
            members = [value]
            if inspect.ismodule(value) and not value.__name__.startswith("triton"):
                members = [vars(value).get(one) for one in function.__code__.co_names]
            pending += filter(is_jitted, members)
            texts += [f"{name} {one}" for one in members if type(one).__name__ == "constexpr"]
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


def identity_of(tuner: Any) -> dict[str, str]:
    """All that a table holds for, but the device."""
    kernel = jitted_in(tuner)
    text = " ".join([source_digest(kernel), *map(name_of, tuner.configs), *tuner.keys])
    return {
        "name": kernel.fn.__name__,
        "digest": hashlib.sha256(text.encode()).hexdigest()[:32],
        "triton": sys.modules["triton"].__version__,
    }


class Invocation:
    def __init__(self, tuner: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.tuner, self.args, self.kwargs = tuner, args, kwargs
        self.named = dict(zip(tuner.arg_names, args, strict=False)) | kwargs

    def key(self) -> tuple[Any, ...]:
        """Calls that Triton would tune apart differ in this."""
        dtypes = tuple(
            getattr(self.named.get(name), "dtype", None) for name in self.tuner.arg_names
        )
        return (*map(self.named.get, self.tuner.keys), dtypes)

    def size_class(self) -> int:
        """Its tensors' bytes, rounded down to a power of 4. Many keys leave the length out."""
        size = sum(getattr(getattr(one, "base", one), "nbytes", 0) for one in self.named.values())
        return 1 << (max(size, 1).bit_length() - 1) // 2 * 2

    def axes(self) -> dict[str, int | str]:
        *values, dtypes = self.key()
        axes: dict[str, int | str] = {}
        for name, value in zip(self.tuner.keys, values, strict=True):
            if not hasattr(value, "data_ptr"):
                is_number = isinstance(value, int) and abs(value) < 2**63
                # ksweep keeps these names for itself.
                name += "_" * (name in ("device", "weight", "dtypes", "config", SIZE_AXIS))
                axes[name] = int(value) if is_number else word(value)
        names = (str(one).rpartition(".")[2] for one in dtypes if one is not None)
        return axes | {"dtypes": " ".join(word(TYPE_OF_DTYPE.get(one, one)) for one in names)}

    def is_on_gpu(self) -> bool:
        """False in Triton's interpreter."""
        tensors = (getattr(value, "base", value) for value in self.named.values())
        return any(getattr(one, "is_cuda", False) for one in tensors)

    def allowed_configs(self) -> list[Any]:
        self.tuner.nargs = dict(zip(self.tuner.arg_names, self.args, strict=False))
        return list(self.tuner.prune_configs(self.kwargs))

    def reset(self, config: Any) -> None:
        """What Triton does between tuning a shape and its first real launch: `reset_to_zero`."""
        self.tuner.pre_hook(self.named | config.all_kwargs(), reset_only=True)

    def launch(self, config: Any) -> Any:
        self.tuner.best_config = config
        values = config.all_kwargs()
        if config.pre_hook is not None:
            config.pre_hook(self.named | values)
        return self.tuner.fn.run(*self.args, **self.kwargs, **values)

    def first_working(self, configs: Iterable[Any]) -> tuple[Any, Any]:
        """Passes over those that fail before they launch. Gives the config and what it returned."""
        failures = []
        for config in configs:
            try:
                return config, self.launch(config)
            except Exception as error:
                if not is_a(error, COMPILE_ERRORS | {"OutOfResources"}):
                    raise
                failures.append(error)
        raise failures[0]
