"""A GPU and tensors that do not exist, for a function that is called only to compile."""

import contextlib
import importlib.util
import math
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from .layout import Layout


@dataclass(frozen=True)
class Gpu:
    arch: int
    sm_count: int
    most_shared_bytes: int


class TritonDriver:
    def __init__(self, gpu: Gpu) -> None:
        self._arch = gpu.arch
        facts = {"max_shared_mem": gpu.most_shared_bytes, "multiprocessor_count": gpu.sm_count}
        self.utils = SimpleNamespace(get_device_properties=lambda device: facts)

    def get_current_target(self) -> Any:
        from triton.backends.compiler import GPUTarget

        return GPUTarget("cuda", self._arch, 32)

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device("cuda", 0)


class PlainTensor:
    """What a wrapper asks of a tensor, where PyTorch is not installed."""

    device = "cuda"
    is_cuda = True

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.dtype = "torch." + layout.dtype
        self.shape = layout.dims
        self.ndim = len(layout.dims)

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def stride(self, axis: int | None = None) -> Any:
        return self._layout.strides if axis is None else self._layout.strides[axis]

    def numel(self) -> int:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return self._layout.item_bytes

    def data_ptr(self) -> int:
        return 0


def _has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


def pretend_to_have(gpu: Gpu) -> None:
    import triton

    triton.runtime.driver.set_active(TritonDriver(gpu))
    if not _has_torch():
        return
    cuda: Any = importlib.import_module("torch").cuda
    major, minor = divmod(gpu.arch, 10)
    facts = SimpleNamespace(
        name="NVIDIA", major=major, minor=minor, multi_processor_count=gpu.sm_count
    )
    cuda.get_device_properties = lambda device=None: facts
    cuda.get_device_capability = lambda device=None: (major, minor)
    cuda.get_device_name = lambda device=None: facts.name
    cuda.current_device = lambda: 0
    cuda._exchange_device = cuda._maybe_exchange_device = lambda device: 0


@contextlib.contextmanager
def empty_tensors(layouts: list[Layout]) -> Iterator[list[Any]]:
    """They have the real ones' types, strides and alignment, on which Triton specialises."""
    if not _has_torch():
        yield [PlainTensor(one) for one in layouts]
        return
    import torch

    from .meta_as_cuda import MetaAsCuda

    with MetaAsCuda():
        yield [
            torch.empty_strided(
                one.dims, one.strides, dtype=getattr(torch, one.dtype), device="cuda"
            )
            for one in layouts
        ]
