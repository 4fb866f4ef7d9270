"""Running programs with what `ksweep tune` chose."""

import importlib
from pathlib import Path

from ._command import Error, File


def apply(folder: File) -> None:
    """From now on, kernels under `triton.autotune` take their configs from the folder's tables."""
    from ._runtime.hook import replace_run
    from ._runtime.picks import Picks

    if not Path(folder, "ksweep_tables.json").exists():
        raise Error(
            f"{folder}: it has no ksweep_tables.json; name a folder that `ksweep tune` wrote", 2
        )
    autotuner = importlib.import_module("triton.runtime.autotuner").Autotuner
    replace_run(autotuner, Picks(Path(folder).absolute()))
