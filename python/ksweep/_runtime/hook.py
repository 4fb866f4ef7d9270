"""Takes over `triton.autotune` in a user's program."""

import functools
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


def _start_trials_early(autotuner: Any, recorder: Recorder) -> None:
    usual = autotuner.__init__

    @functools.wraps(usual)
    def init(tuner: Any, *args: Any, **kwargs: Any) -> None:
        usual(tuner, *args, **kwargs)
        if len(tuner.configs) > 1:
            recorder.trials.start()

    autotuner.__init__ = init


def install(autotuner: Any, own_folder: str) -> None:
    """The names are as in src/python/program_hook.cpp."""
    mode, _, folder = os.environ["KSWEEP_HOOK"].partition(":")
    handler: Picks | Recorder
    if mode == "tune":
        handler = Recorder(Path(folder), own_folder, float(os.environ["KSWEEP_HOOK_TIMEOUT"]))
        _start_trials_early(autotuner, handler)
    else:
        handler = Picks(Path(folder))
    replace_run(autotuner, handler, Path(own_folder, "called"))
