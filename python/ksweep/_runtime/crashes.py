"""Finds a config that crashes inside the program, so that the next `tune` passes over it.

A file in the kernel's folder names each config during its first launch, and only a crash leaves it.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .autotuned import Invocation, name_of


def _wait_for(call: Invocation) -> None:
    if call.is_on_gpu():
        sys.modules["torch"].cuda.current_stream().synchronize()


class Crashes:
    def __init__(self, kernel_folder: Path, run: str) -> None:
        """The name of the file is as in src/python/program_hook.cpp."""
        self._prefix = kernel_folder / f"launching.{run}"
        self._earlier = {
            file.read_text() for file in kernel_folder.glob("launching.*") if run not in file.name
        }

    def last_in(self, configs: list[Any]) -> list[Any]:
        return sorted(configs, key=lambda config: name_of(config) in self._earlier)

    def first_working(self, call: Invocation, configs: list[Any]) -> tuple[Any, Any]:
        file = Path(f"{self._prefix}.{os.getpid()}")

        def named() -> Iterator[Any]:
            for config in self.last_in(configs):
                file.write_text(name_of(config))
                yield config

        # A fault of an earlier kernel is not this config's.
        _wait_for(call)
        try:
            return call.first_working(named())
        finally:
            # After a fault on the GPU this raises, and the file stays.
            _wait_for(call)
            file.unlink(missing_ok=True)
