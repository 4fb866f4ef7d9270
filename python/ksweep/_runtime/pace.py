"""Tells the watchdog when a call may be slow, so that imports and compiles are no timeout."""

import contextlib
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator

# As in src/worker/protocol.hpp.
USUAL, FIRST_CALL, COMPILING = b"\0", b"\1", b"\2"

COMPILERS = (
    "importlib._bootstrap",
    "triton.compiler",
    "triton.runtime.build",
    "torch._dynamo.convert_frame",
    "torch._inductor.compile_fx",
    "torch.utils.cpp_extension",
    "cupy.cuda.compiler",
    "numba.core.compiler",
)


class Pace:
    """A thread looks at the stack, but only during first calls, which are seldom timed."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._caller = threading.get_ident()
        self._lock = threading.Lock()
        self._in_first_call = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    @contextlib.contextmanager
    def first_call(self) -> Iterator[None]:
        os.pwrite(self._descriptor, FIRST_CALL, 0)
        self._in_first_call.set()
        try:
            yield
        finally:
            with self._lock:
                self._in_first_call.clear()
                os.pwrite(self._descriptor, USUAL, 0)

    def _is_compiling(self) -> bool:
        frames = traceback.walk_stack(sys._current_frames()[self._caller])
        return any(str(one.f_globals.get("__name__")).startswith(COMPILERS) for one, _ in frames)

    def _watch(self) -> None:
        while self._in_first_call.wait():
            time.sleep(0.05)
            with self._lock:
                if self._in_first_call.is_set():
                    os.pwrite(
                        self._descriptor, COMPILING if self._is_compiling() else FIRST_CALL, 0
                    )
