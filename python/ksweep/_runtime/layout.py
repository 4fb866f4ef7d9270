"""A call as the binary describes it."""

import functools
import json
import math
from dataclasses import dataclass
from typing import Any

# The name in NumPy, ml_dtypes and PyTorch, and the size. Two e2m1 elements arrive as one byte.
TYPES = {
    "f64": ("float64", 8),
    "f32": ("float32", 4),
    "f16": ("float16", 2),
    "bf16": ("bfloat16", 2),
    "e4m3": ("float8_e4m3fn", 1),
    "e5m2": ("float8_e5m2", 1),
    "e2m1": ("uint8", 1),
    **{f"i{bits}": (f"int{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}", bits // 8) for bits in (8, 16, 32, 64)},
}
TYPE_OF_DTYPE = {dtype: name for name, (dtype, _) in TYPES.items()}


@dataclass(frozen=True)
class Layout:
    """One buffer."""

    name: str
    type: str
    dims: tuple[int, ...]
    strides: tuple[int, ...]  # In elements.
    is_argument: bool
    is_output: bool  # The function may return it.
    is_positional: bool  # And not only by name.

    @property
    def dtype(self) -> str:
        return TYPES[self.type][0]

    @property
    def item_bytes(self) -> int:
        return TYPES[self.type][1]

    @functools.cached_property
    def bytes(self) -> int:
        last = sum((dim - 1) * step for dim, step in zip(self.dims, self.strides, strict=True))
        return (last + 1) * self.item_bytes if math.prod(self.dims) > 0 else 0


@dataclass(frozen=True)
class Call:
    file: str
    function: str
    arrays: str
    values: dict[str, Any]
    buffers: list[Layout]

    @staticmethod
    def parse(text: str) -> "Call":
        fields = json.loads(text)
        buffers = [
            Layout(name, type, tuple(dims), tuple(strides), *roles)
            for name, type, dims, strides, *roles in fields.pop("buffers")
        ]
        return Call(buffers=buffers, **fields)

    def arguments(self, arrays: list[Any]) -> dict[str, Any]:
        pairs = zip(self.buffers, arrays, strict=True)
        return {one.name: array for one, array in pairs if one.is_argument} | self.values
