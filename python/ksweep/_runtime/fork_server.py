"""Starts ksweep's other Python processes, so that PyTorch is imported only once.

It runs none of the user's code, which might start CUDA: no process can be forked after that.
"""

import ast
import contextlib
import ctypes
import gc
import importlib
import json
import os
import signal
import socket
import struct
import sys
import time
from pathlib import Path
from typing import Any

from .head_start import import_triton

SOCKET = 3
MOST_SHARED = 4
PR_SET_PDEATHSIG = 1


def _die_with_parent(number: int) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(number))


def _begins_with_torch(name: str) -> bool:
    """Code before the import may be setting variables for PyTorch to read."""
    for line in ast.parse(Path(name).read_bytes()).body:
        if isinstance(line, (ast.Import, ast.ImportFrom)):
            names = [one.name for one in line.names]
            if isinstance(line, ast.ImportFrom):
                names = ["." * line.level + str(line.module)]
            if any(one.partition(".")[0] == "torch" for one in names):
                return not Path(name).with_name("torch.py").exists()
        elif not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)):
            break
    return False


def _preload(imports: list[str]) -> None:
    for name in imports:
        if name == "triton":
            import_triton()
        # What fails here fails again in the new process, which reports it.
        with contextlib.suppress(Exception):
            if "torch" not in sys.modules and (name == "torch" or _begins_with_torch(name)):
                importlib.import_module("torch")
                gc.freeze()


def _become(request: dict[str, Any], descriptors: list[int], line: socket.socket) -> None:
    """Makes this process what `Child` in src/support/process.hpp would have started."""
    deadline = time.monotonic() + 60
    while os.getppid() != request["parent"]:
        if time.monotonic() > deadline:
            line.shutdown(socket.SHUT_RDWR)
            sys.exit("ksweep did not adopt its process")
        time.sleep(0.001)
    os.setpgid(0, 0)
    _die_with_parent(signal.SIGKILL)
    line.sendall(struct.pack("i", os.getpid()))
    line.detach()
    output, *shared = descriptors
    for number, source in enumerate([output, output, *shared], start=1):
        os.dup2(source, number)
    for number in [*descriptors, *range(SOCKET + len(shared), SOCKET + MOST_SHARED)]:
        os.close(number)
    os.environ.update(one.split("=", 1) for one in request["environment"])


def forked_arguments() -> list[str]:
    """Returns only in a new process."""
    # It ends with its socket, and not with the thread that happened to start it.
    _die_with_parent(0)
    # Nothing else may get the numbers that a new process needs.
    for number in range(SOCKET + 1, SOCKET + MOST_SHARED):
        os.dup2(0, number)
    line = socket.socket(fileno=SOCKET)
    while descriptors := socket.recv_fds(line, 1, 2 + MOST_SHARED)[1]:
        with open(descriptors.pop(0), "rb") as file:
            file.seek(0)
            request = json.load(file)
        _preload(request["imports"])
        # The process in between ends at once, and ksweep adopts its child.
        if os.fork() == 0:
            if os.fork() != 0:
                os._exit(0)
            _become(request, descriptors, line)
            return list(request["arguments"])
        if os.wait()[1] != 0:
            break
        for number in descriptors:
            os.close(number)
    os._exit(0)
