"""Takes over `triton.autotune` in a user's program."""

import os
import sys
from pathlib import Path
from typing import Any

from .picks import Picks
from .record import Recorder


def replace_run(autotuner: Any, handler: Picks | Recorder, sign: Path | None = None) -> None:
    """`sign` gets the interpreter's path once a kernel with several configs is called."""
    usual = autotuner.run

    def run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        nonlocal sign
        if len(tuner.configs) > 1 and sign is not None:
            with open(sign, "ab") as file:
                file.write(os.fsencode(sys.executable) + b"\n")
            sign = None
        if len(tuner.configs) > 1 and handler.takes(tuner):
            return handler.run(tuner, args, kwargs)
        return usual(tuner, *args, **kwargs)

    autotuner.run = run


def install(autotuner: Any, own_folder: str) -> None:
    """The names are as in src/python/program_hook.cpp."""
    mode, _, folder = os.environ["KSWEEP_HOOK"].partition(":")
    handler = (
        Recorder(Path(folder), Path(own_folder).name) if mode == "tune" else Picks(Path(folder))
    )
    replace_run(autotuner, handler, Path(own_folder, "called"))
