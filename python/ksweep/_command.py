"""Starts the binary that the wheel holds."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

File = str | os.PathLike[str]

BINARY = Path(__file__).parent / "bin" / "ksweep"


class Error(Exception):
    """ksweep refused or failed. `code` is its exit code."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message, code)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0])


def _environment() -> dict[str, str]:
    ours = {}
    # pipx gives ksweep an environment of its own, which could run no kernel.
    if find_spec("numpy") or find_spec("torch") or find_spec("triton"):
        ours["KSWEEP_PYTHON"] = sys.executable
    if wheels := find_spec("nvidia"):
        ours["KSWEEP_NVIDIA_WHEELS"] = os.pathsep.join(wheels.submodule_search_locations or [])
    return ours | dict(os.environ)


def call(arguments: Sequence[File]) -> subprocess.CompletedProcess[str]:
    """Exit code 1 says that a gate failed, after the output was written, and so is no error."""
    ended = subprocess.run(
        [BINARY, *arguments], env=_environment(), capture_output=True, text=True, errors="replace"
    )
    if ended.returncode not in (0, 1):
        raise Error(ended.stderr.strip(), ended.returncode)
    return ended


def main() -> None:
    # Python ignores these, and the binary would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(BINARY, ["ksweep", *sys.argv[1:]], _environment())
