"""A call's tensors as views of a few buffers, so that aliases stay aliases."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .layout import TYPE_OF_DTYPE

# A kernel may reach past a view, so a storage is kept whole unless most of it is something else.
MOST_SPARE_BYTES = 64 << 20
ALIGNMENT = 256


@dataclass(frozen=True)
class View:
    buffer: str  # Empty for a tensor without elements.
    dtype: Any
    size: tuple[int, ...]
    stride: tuple[int, ...]
    offset: int

    def of(self, buffers: dict[str, Any]) -> Any:
        if not self.buffer:
            return next(iter(buffers.values())).new_empty(self.size, dtype=self.dtype)
        return buffers[self.buffer].view(self.dtype).as_strided(self.size, self.stride, self.offset)


def replaced(value: Any, kind: type, replace: Callable[[Any], Any]) -> Any:
    """Looks inside tuples, lists and dicts, and at the `base` of a tensor descriptor."""
    if isinstance(value, kind):
        return replace(value)
    if isinstance(value, dict):
        return {name: replaced(one, kind, replace) for name, one in value.items()}
    if type(value) in (tuple, list):
        return type(value)(replaced(one, kind, replace) for one in value)
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(replaced(one, kind, replace) for one in value)
    if isinstance(getattr(value, "base", None), kind):
        value = copy.copy(value)
        value.base = replace(value.base)
    return value


class Span:
    """The part of one storage that a call's tensors lie in."""

    def __init__(self, name: str, tensors: list[Any]) -> None:
        import torch

        self.name = name
        storage = tensors[0].untyped_storage()
        self.start, end = storage.nbytes(), 0
        for one in tensors:
            last = sum(
                (size - 1) * step for size, step in zip(one.shape, one.stride(), strict=True)
            )
            self.start = min(self.start, one.storage_offset() * one.element_size())
            end = max(end, (one.storage_offset() + last + 1) * one.element_size())
        self.start -= self.start % ALIGNMENT
        if storage.nbytes() - (end - self.start) <= MOST_SPARE_BYTES:
            self.start, end = 0, storage.nbytes()
        end -= end % max(one.element_size() for one in tensors)
        self.bytes = tensors[0].new_empty(0, dtype=torch.uint8).set_(storage)[self.start : end]
        dtypes = {one.dtype for one in tensors}
        name = str(tensors[0].dtype).removeprefix("torch.")
        self.type = TYPE_OF_DTYPE.get(name, "u8") if len(dtypes) == 1 else "u8"
        self.dtype = torch.uint8 if self.type == "u8" else tensors[0].dtype


class Spans:
    def __init__(self, named: dict[str, Any]) -> None:
        import torch

        self._tensor = torch.Tensor
        groups: dict[int, tuple[str, list[Any]]] = {}
        for name, value in named.items():
            found: list[Any] = []
            replaced(value, torch.Tensor, found.append)
            for position, one in enumerate(found):
                if one.numel() > 0:
                    own = name if position == 0 else f"{name}_{position}"
                    groups.setdefault(_storage_of(one), (own, []))[1].append(one)
        self._by_storage = {storage: Span(*group) for storage, group in groups.items()}
        self.by_name = {one.name: one for one in self._by_storage.values()}

    def as_views(self, value: Any) -> Any:
        return replaced(value, self._tensor, self._view_of)

    def _view_of(self, tensor: Any) -> View:
        shape = (tensor.dtype, tuple(tensor.shape), tensor.stride())
        if tensor.numel() == 0:
            return View("", *shape, 0)
        span = self._by_storage[_storage_of(tensor)]
        return View(
            span.name, *shape, tensor.storage_offset() - span.start // tensor.element_size()
        )


def _storage_of(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr())
