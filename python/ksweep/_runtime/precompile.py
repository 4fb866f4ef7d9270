"""Calls a function so that its Triton kernels are compiled, into Triton's cache, and not run."""

import functools
import operator
import os
import sys
from typing import Any

from . import cubin
from .failures import COMPILE_ERRORS, Misuse, explanation, is_a, summary
from .layout import Call
from .modules import is_users, load
from .outputs import by_name
from .shared_memory import TooMuchSharedMemory, stop_early_past
from .stand_ins import Gpu, empty_tensors, pretend_to_have


class Compiles:
    """Takes the place of every launch in this process."""

    def __init__(self, gpu: Gpu) -> None:
        from triton.backends.nvidia.compiler import CUDABackend
        from triton.runtime.jit import JITFunction

        self.kernels: list[Any] = []
        self.files: set[str] = set()
        self.was_cached = True
        pretend_to_have(gpu)
        stop_early_past(gpu.most_shared_bytes)
        run, add_stages = JITFunction.run, CUDABackend.add_stages

        def only_compile(*arguments: Any, **options: Any) -> Any:
            self.files.add(arguments[0].fn.__code__.co_filename)
            kernel = run(*arguments, **options | {"warmup": True})
            self.files.update(
                one for one in kernel.metadata_group.values() if one.endswith("cubin")
            )
            if kernel.metadata.shared > gpu.most_shared_bytes:
                raise TooMuchSharedMemory(kernel.metadata.shared, gpu.most_shared_bytes)
            self.kernels.append(kernel)
            return kernel

        def note_a_compile(*arguments: Any) -> Any:
            self.was_cached = False
            return add_stages(*arguments)

        JITFunction.run, CUDABackend.add_stages = only_compile, note_a_compile

    def of(self, call: Call) -> dict[str, int]:
        """The most that any of its kernels uses."""
        self.kernels, self.files, self.was_cached = [], {call.file}, True
        function = operator.attrgetter(call.function)(load(call.file))
        with empty_tensors(call.buffers) as tensors:
            by_name(call, function(**call.arguments(tensors)))
        if not self.kernels:
            return {}
        images = [kernel.asm["cubin"] for kernel in self.kernels]
        return {
            "registers": max(cubin.figure(image, cubin.REGISTER_COUNT) for image in images),
            "local_bytes": max(cubin.figure(image, cubin.FRAME_SIZE) for image in images),
            "shared_bytes": max(kernel.metadata.shared for kernel in self.kernels),
        }


compiles_for = functools.cache(Compiles)


def _failure(error: BaseException) -> dict[str, str]:
    if isinstance(error, TooMuchSharedMemory):
        return {"status": "excluded", "detail": f"past a device limit: {error}"}
    if is_a(error, COMPILE_ERRORS):
        return {"status": "compile_error", "detail": explanation(error)}
    if isinstance(error, Misuse):
        return {"status": "launch_error", "detail": str(error)}
    return {"needs_data": summary(error).splitlines()[0]}


def _times_of(files: set[str]) -> dict[str, int]:
    """Installing or upgrading a package changes the time of the folder that holds it."""
    folders = [one for one in sys.path if os.path.isdir(one) and not is_users(one)]
    return {one: os.stat(one).st_mtime_ns for one in [*files, *folders] if os.path.exists(one)}


def answer(call: str, **gpu: int) -> dict[str, Any]:
    try:
        compiles = compiles_for(Gpu(**gpu))
    except ImportError as error:
        return _failure(error)
    found: dict[str, Any]
    try:
        found = compiles.of(Call.parse(call))
    except BaseException as error:
        found = _failure(error)
    if "needs_data" not in found and found.get("status") in (None, "excluded"):
        found = found | {"rests_on": _times_of(compiles.files)}
    return found | {"was_cached": compiles.was_cached}
