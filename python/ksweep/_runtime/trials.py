"""Tries a config on a saved call in another process, before it may run inside the program."""

import atexit
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from . import contents, head_start, replay

START = "import sys; sys.path[:] = sys.argv[1:]; from _runtime.trials import serve; serve()"
# What the process answers as a trial goes on. Its input is a socket, since anything may print.
LOADED, RAN, RAISED = "l", "r", "e"
CRASHED = LOADED  # Or it hung, and its alarm ended the process.
# As for Python programs; see src/worker/client/worker_process.cpp.
COMPILE_SECONDS, FIRST_CALL_FACTOR = 300, 10


class Trials:
    def __init__(self, hook_folder: str, limit_seconds: float) -> None:
        self._hook_folder = hook_folder
        self._limit_seconds = limit_seconds
        self._forget()
        os.register_at_fork(after_in_child=self._forget)
        atexit.register(self._stop)

    def _forget(self) -> None:
        self._process: Any = None
        self._lock = threading.Lock()

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    def start(self) -> None:
        """Call it early, since importing PyTorch takes seconds."""
        if self._process is not None:
            return
        # It is neither hooked nor traced.
        environment = {name: text for name, text in os.environ.items() if "INJECTION64" not in name}
        folders = environment.get("PYTHONPATH", "").split(":")
        environment["PYTHONPATH"] = ":".join(one for one in folders if one != self._hook_folder)
        self._socket, far_end = socket.socketpair()
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-B", "-c", START, f"{self._hook_folder}/runtime.zip", *sys.path],
                env=environment,
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def outcome(self, shape: Path, config: str, device: str) -> str:
        """Empty where the trial shows nothing, as when the GPU has no room for a second copy."""
        with self._lock:
            self.start()
            request, line = [str(shape), config, device, self._limit_seconds], ""
            with contextlib.suppress(ConnectionError), self._socket.makefile() as answers:
                self._socket.sendall(json.dumps(request).encode() + b"\n")
                line = answers.readline()
            if not line.endswith("\n"):
                self._stop()
            return line.strip()[-1:]


def _end_after(seconds: float) -> None:
    """0 lifts the limit. A handler in Python would never run during a wait for the GPU."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def serve() -> None:
    import torch

    head_start.import_triton()
    head_start.build_launchers_while_compiling()

    for line in sys.stdin:
        shape, config, device, limit_seconds = json.loads(line)
        if device != "cpu":
            torch.cuda.set_device(device)
        buffers = {
            file.stem: torch.empty(file.stat().st_size, dtype=torch.uint8, device=device)
            for file in Path(shape).glob("*.bin")
        }
        contents.load(buffers, Path(shape))
        os.write(0, LOADED.encode())
        # On a GPU the call only compiles, and queues the kernel.
        _end_after(FIRST_CALL_FACTOR * limit_seconds if device == "cpu" else COMPILE_SECONDS)
        try:
            replay.launch(shape, Path(shape).name, config, buffers)
            answer = RAN
        except Exception:
            answer = RAISED
        del buffers
        if device != "cpu":
            _end_after(limit_seconds)
            # After a fault on the GPU this raises, and the process ends.
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
        _end_after(0)
        os.write(0, f"{answer}\n".encode())
