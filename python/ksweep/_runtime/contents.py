"""Saves a buffer before a launch, and finds what the launch changed.

Both go piece by piece on the CPU, which costs the program no memory and its trace no kernels.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .views import Span

PIECE_BYTES = 4 << 20
SAMPLE_BYTES = 1 << 14


def _staging_for(span: Span) -> Any:
    return span.bytes.new_empty(min(len(span.bytes), PIECE_BYTES), device="cpu")


def _pieces(span: Span) -> Iterator[Any]:
    staging = _staging_for(span)
    for piece in span.bytes.split(PIECE_BYTES):
        yield staging[: len(piece)].copy_(piece)


def save(span: Span, file: Path) -> None:
    with open(file, "wb") as saved:
        for piece in _pieces(span):
            saved.write(piece.numpy())


def _differ(old: Any, new: Any) -> bool:
    kind = "u8" if len(old) % 8 == 0 else "u1"
    return bool((old.view(kind) != new.view(kind)).any())


def _squares(old: Any, new: Any, dtype: Any) -> tuple[float, int]:
    """The sum and count over the changed values, from a sample if there are many."""
    for step in (len(new) // SAMPLE_BYTES | 1, 1):
        was, now = (one.view(-1, dtype.itemsize)[::step] for one in (old, new))
        changed = now[(now != was).any(dim=1)].view(dtype).double()
        if len(changed) >= 100:
            break
    finite = changed[changed.isfinite()]
    return step * float(finite.square().sum()), step * len(finite)


def describe(span: Span, file: Path) -> dict[str, Any]:
    """`scale` is the root mean square of the values that differ from the file's."""
    changes, staging = [], _staging_for(span)
    with open(file, "rb") as saved:
        for new in _pieces(span):
            old = staging[: len(new)]
            saved.readinto(old.numpy())
            if _differ(old.numpy(), new.numpy()):
                changes.append(_squares(old, new, span.dtype))
    size = len(span.bytes) // span.dtype.itemsize
    facts = {"type": span.type, "size": size, "is_written": bool(changes)}
    if changes and span.dtype.is_floating_point:
        total, count = map(sum, zip(*changes, strict=True))
        facts["scale"] = math.sqrt(total / max(count, 1))
    return facts
