"""ksweep's buffers as arrays of NumPy, PyTorch and CuPy, without a copy."""

import contextlib
import ctypes
import functools
import importlib
import sys
from types import SimpleNamespace
from typing import Any

from .failures import MissingPackage
from .layout import Layout

# Giving back less would only slow down the next call.
MOST_IDLE_BYTES = 1 << 30


def require(package: str, purpose: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise MissingPackage(
            f"{purpose} need the package {package}, which {sys.executable} cannot import "
            f"({error}); install it, or set KSWEEP_PYTHON to another interpreter"
        ) from None


def host_memory(address: int, layout: Layout) -> Any:
    return (ctypes.c_char * layout.bytes).from_address(address)


class NumPyArrays:
    package = "numpy"

    def __init__(self, is_on_gpu: bool) -> None:
        self.is_on_gpu = is_on_gpu
        self._pool: Any = None
        self.library = require(self.package, "the buffers of Python programs")

    def dtype(self, layout: Layout) -> Any:
        if layout.type in ("bf16", "e4m3", "e5m2"):
            return getattr(require("ml_dtypes", f"buffers of {layout.type}"), layout.dtype)
        return layout.dtype

    def wrap(self, address: int, layout: Layout) -> Any:
        strides = [step * layout.item_bytes for step in layout.strides]
        memory = host_memory(address, layout)
        return self.library.ndarray(layout.dims, self.dtype(layout), memory, strides=strides)

    def on_stream(self, stream: int) -> Any:
        return contextlib.nullcontext()

    def is_captured(self) -> bool:
        return False

    def graph_memory(self) -> Any:
        """A graph goes on using what was allocated as it was captured, so nothing else may."""
        return contextlib.nullcontext()

    def release_memory(self) -> None:
        pass

    def as_array(self, value: Any) -> Any:
        return self.library.asarray(value)

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def is_integer(self, array: Any) -> bool:
        return array.dtype.kind in "iub"

    def is_dense(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous)

    def strides(self, array: Any) -> Any:
        return array.strides

    def copy(self, array: Any) -> Any:
        return array.copy()

    def assign(self, target: Any, source: Any) -> None:
        target[...] = source


class CuPyArrays(NumPyArrays):
    package = "cupy"

    def wrap(self, address: int, layout: Layout) -> Any:
        cuda = self.library.cuda
        memory = cuda.MemoryPointer(cuda.UnownedMemory(address, layout.bytes, None, 0), 0)
        strides = [step * layout.item_bytes for step in layout.strides]
        return self.library.ndarray(layout.dims, self.dtype(layout), memory, strides)

    def on_stream(self, stream: int) -> Any:
        return self.library.cuda.ExternalStream(stream)

    def is_captured(self) -> bool:
        return bool(self.library.cuda.get_current_stream().is_capturing())

    def graph_memory(self) -> Any:
        self._pool = self._pool or self.library.cuda.MemoryPool()
        return self.library.cuda.using_allocator(self._pool.malloc)

    def release_memory(self) -> None:
        pool = self.library.get_default_memory_pool()
        if pool.free_bytes() > MOST_IDLE_BYTES:
            pool.free_all_blocks()

    def address(self, array: Any) -> int:
        return int(array.data.ptr)


@functools.lru_cache(4096)
def _device_bytes(torch: Any, address: int, count: int) -> Any:
    """As bytes, since this interface has no names for bf16 and FP8."""
    face = dict(shape=(count,), typestr="|u1", data=(address, False), version=2)
    return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=face), device="cuda")


class TorchArrays(NumPyArrays):
    package = "torch"

    def __init__(self, is_on_gpu: bool) -> None:
        super().__init__(is_on_gpu)
        self.device = "cuda" if is_on_gpu else "cpu"
        if is_on_gpu and not self.library.cuda.is_available():
            raise MissingPackage(
                f"the PyTorch of {sys.executable} cannot use this GPU; install a build for CUDA "
                "that the driver supports, or set KSWEEP_PYTHON to another interpreter"
            )

    def dtype(self, layout: Layout) -> Any:
        return getattr(self.library, layout.dtype)

    def wrap(self, address: int, layout: Layout) -> Any:
        torch = self.library
        if layout.bytes == 0:
            return torch.empty(layout.dims, dtype=self.dtype(layout), device=self.device)
        if self.is_on_gpu:
            flat = _device_bytes(torch, address, layout.bytes)
        else:
            flat = torch.frombuffer(host_memory(address, layout), dtype=torch.uint8)
        return flat.view(self.dtype(layout)).as_strided(layout.dims, layout.strides)

    def on_stream(self, stream: int) -> Any:
        cuda = self.library.cuda
        return cuda.stream(cuda.ExternalStream(stream)) if stream else contextlib.nullcontext()

    def is_captured(self) -> bool:
        return self.is_on_gpu and self.library.cuda.is_current_stream_capturing()

    def graph_memory(self) -> Any:
        self._pool = self._pool or self.library.cuda.MemPool()
        return self.library.cuda.use_mem_pool(self._pool)

    def release_memory(self) -> None:
        cuda = self.library.cuda
        if cuda.memory_reserved() - cuda.memory_allocated() > MOST_IDLE_BYTES:
            cuda.empty_cache()

    def as_array(self, value: Any) -> Any:
        # A Python float would be rounded to 32 bits.
        dtype = self.library.float64 if isinstance(value, float) else None
        return self.library.as_tensor(value, dtype=dtype, device=self.device).detach()

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def is_integer(self, array: Any) -> bool:
        return not array.dtype.is_floating_point

    def is_dense(self, array: Any) -> bool:
        return bool(array.is_contiguous())

    def strides(self, array: Any) -> Any:
        return array.stride()

    def copy(self, array: Any) -> Any:
        return array.clone()

    def assign(self, target: Any, source: Any) -> None:
        target.copy_(source)


Arrays = NumPyArrays


@functools.cache
def arrays_named(name: str, is_on_gpu: bool) -> Arrays:
    return {"numpy": NumPyArrays, "cupy": CuPyArrays, "torch": TorchArrays}[name](is_on_gpu)
