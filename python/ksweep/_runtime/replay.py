"""The programs of a sweep that `ksweep tune` wrote: they launch saved calls again."""

import functools
import json
import pickle
import sys
from pathlib import Path
from typing import Any

from . import contents
from .autotuned import source_digest, split_name
from .failures import Misuse
from .views import View, replaced


@functools.cache
def _kernel_in(folder: Path) -> Any:
    import torch
    import triton

    facts = json.loads((folder / "kernel.json").read_text())
    sys.path += [entry for entry in facts["path"] if entry not in sys.path]
    kernel = pickle.loads((folder / "kernel.pickle").read_bytes())
    if source_digest(kernel) != facts["source_digest"]:
        raise Misuse(f"{facts['name']} has changed since it was called; run `ksweep tune` again")
    # For descriptors that a kernel makes itself.
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.uint8, device="cuda"))
    return kernel


@functools.cache
def _launches_in(folder: Path) -> dict[str, Any]:
    """By name, and by the part of it that a widened config shares."""
    launches = pickle.loads((folder / "launches.pickle").read_bytes())
    return {split_name(name)[0]: launch for name, launch in launches.items()} | dict(launches)


def _shape_folder(program: str, call: str) -> Path:
    if not call:
        raise Misuse("no call was saved at this shape; leave --shape out")
    return Path(program).with_name(call)


def load(program: str, call: str, buffers: dict[str, Any]) -> None:
    import torch

    used = {name: buffer for name, buffer in buffers.items() if buffer.numel() > 0}
    as_bytes = {name: buffer.view(torch.uint8) for name, buffer in used.items()}
    contents.load(as_bytes, _shape_folder(program, call))
    # Memory that was never written may hold NaN, which no comparison passes.
    for name, buffer in used.items():
        if buffer.dtype.is_floating_point:
            as_bytes[name].view(-1, buffer.itemsize)[buffer.isnan()] = 0


def launch(program: str, call: str, config: str, buffers: dict[str, Any]) -> None:
    folder = _shape_folder(program, call)
    kernel, launches = _kernel_in(folder.parent), _launches_in(folder)
    shared, options = split_name(config)
    saved = launches.get(config) or launches[shared]
    pre_hook, args, kwargs = replaced(saved, View, lambda view: view.of(buffers))
    kwargs |= options
    if pre_hook is not None:
        pre_hook(dict(zip(kernel.arg_names, args, strict=False)) | kwargs)
    kernel.run(*args, **kwargs)
