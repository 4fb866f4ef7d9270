"""While `tune` still runs the program, compiles the configs of the calls that it has saved."""

import json
import multiprocessing
import os
import time
from pathlib import Path
from typing import Any, NoReturn

from . import replay
from .layout import Layout
from .precompile import compiles_for
from .record import shapes_in
from .stand_ins import Gpu, empty_tensors


def _compile(gpu: dict[str, int], shape: Path, buffers: dict[str, Any], config: str) -> None:
    compiles_for(Gpu(**gpu)).kernels.clear()
    layouts = [
        Layout(name, one["type"], (one["size"],), (1,), True, False, False)
        for name, one in buffers.items()
    ]
    with empty_tensors(layouts) as tensors:
        named = dict(zip(buffers, tensors, strict=True))
        replay.launch(str(shape), shape.name, config, named)


def answer(folder: str, jobs: int) -> NoReturn:
    """Runs until it is killed. What fails here fails again in the sweep, which reports it."""
    os.nice(10)
    seen: set[Path] = set()
    pool = multiprocessing.get_context("fork").Pool(jobs)
    while True:
        for file in Path(folder).glob("ksweep_calls/*/kernel.json"):
            for shape in set(shapes_in(file.parent)) - seen:
                seen.add(shape)
                gpu = json.loads(file.read_text()).get("gpu")
                call = json.loads((shape / "call.json").read_text())
                # The program has compiled the first.
                for config in call["configs"][1:] if gpu else []:
                    pool.apply_async(_compile, (gpu, shape, call["buffers"], config))
        time.sleep(0.1)
