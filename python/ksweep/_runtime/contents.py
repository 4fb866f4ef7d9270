"""Saves a call's buffers before a launch, finds what the launch changed, and loads them again.

All go piece by piece on the CPU, which costs the program no memory and its trace no kernels.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .views import Span

PIECE_BYTES = 4 << 20
SAMPLE_BYTES = 1 << 14
THREADS = 8


def _for_each(work: Callable[[Any, Path], Any], buffers: dict[str, Any], folder: Path) -> list[Any]:
    """Gives each buffer and its file a thread, whose copies queue behind the caller's kernels."""
    import torch

    stream = torch.cuda.current_stream() if torch.cuda.is_initialized() else None
    with ThreadPoolExecutor(THREADS, initializer=lambda: torch.cuda.set_stream(stream)) as pool:
        return list(pool.map(work, buffers.values(), (folder / f"{one}.bin" for one in buffers)))


def _staging_for(data: Any) -> Any:
    return data.new_empty(min(len(data), PIECE_BYTES), device="cpu")


def _pieces(data: Any) -> Iterator[Any]:
    staging = _staging_for(data)
    for piece in data.split(PIECE_BYTES):
        yield staging[: len(piece)].copy_(piece)


def _saved_pieces(data: Any, file: Path) -> Iterator[Any]:
    staging = _staging_for(data)
    with open(file, "rb") as saved:
        for piece in data.split(PIECE_BYTES):
            if saved.readinto(staging[: len(piece)].numpy()) < len(piece):
                raise OSError(f"{file} is cut short; delete its folder and run `ksweep tune` again")
            yield staging[: len(piece)]


def _save(span: Span, file: Path) -> None:
    with open(file, "wb") as saved:
        for piece in _pieces(span.bytes):
            saved.write(piece.numpy())


def _load(data: Any, file: Path) -> None:
    for piece, saved in zip(data.split(PIECE_BYTES), _saved_pieces(data, file), strict=True):
        piece.copy_(saved)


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


def _describe(span: Span, file: Path) -> dict[str, Any]:
    changes = [
        _squares(old, new, span.dtype)
        for old, new in zip(_saved_pieces(span.bytes, file), _pieces(span.bytes), strict=True)
        if _differ(old.numpy(), new.numpy())
    ]
    size = len(span.bytes) // span.dtype.itemsize
    facts = {"type": span.type, "size": size, "is_written": bool(changes)}
    if changes and span.dtype.is_floating_point:
        total, count = map(sum, zip(*changes, strict=True))
        facts["scale"] = math.sqrt(total / max(count, 1))
    return facts


def save(spans: dict[str, Span], folder: Path) -> None:
    _for_each(_save, spans, folder)


def describe(spans: dict[str, Span], folder: Path) -> dict[str, Any]:
    """By name. `scale` is the root mean square of the values that differ from the saved ones."""
    return dict(zip(spans, _for_each(_describe, spans, folder), strict=True))


def load(bytes_by_name: dict[str, Any], folder: Path) -> None:
    _for_each(_load, bytes_by_name, folder)
