"""Loads ksweep's worker into this process, and runs the functions that it asks for."""

import contextlib
import ctypes
import functools
import gc
import operator
import time
from collections.abc import Callable
from typing import Any

from .arrays import Arrays, arrays_named
from .failures import COMPILE_ERRORS, RESOURCE_ERRORS, MissingPackage, explanation, is_a, summary
from .layout import Call
from .modules import enter_tree_of, load
from .outputs import Copy, copies_for
from .pace import Pace

# The descriptors are as in src/worker/protocol.hpp, and the rest as in src/device/python_calls.hpp.
PACE_FILE, LIBRARY_FILE = 5, 6
RAISED, OUT_OF_RESOURCES, MISSING_PACKAGE, NOT_COMPILED = 1, 2, 3, 4


class Exchange(ctypes.Structure):
    _fields_ = [
        ("module", ctypes.c_char_p),
        ("call", ctypes.c_char_p),
        ("only_loads", ctypes.c_bool),
        ("addresses", ctypes.POINTER(ctypes.c_uint64)),
        ("stream", ctypes.c_uint64),
        ("failure", ctypes.c_int),
        ("message", ctypes.c_char_p),
        ("microseconds", ctypes.c_double),
        ("transfers", ctypes.POINTER(ctypes.c_uint64)),
        ("transfer_count", ctypes.c_uint64),
    ]


class Function:
    """A variant at a shape."""

    def __init__(self, copy: bytes, text: bytes, is_on_gpu: bool) -> None:
        self.call = Call.parse(text.decode())
        module = load(self.call.file, copy.decode())
        self.code: Callable[..., Any] = operator.attrgetter(self.call.function)(module)
        self.arrays = arrays_named(self.call.arrays, is_on_gpu)
        for layout in self.call.buffers:
            self.arrays.dtype(layout)
        self.has_run = False

    def run(self, addresses: list[int]) -> tuple[float, list[Copy]]:
        """The microseconds that it took on the CPU, and the copies that are still to be made."""
        call, arrays = self.call, self.arrays
        enter_tree_of(call.file)
        targets = list(map(arrays.wrap, addresses, call.buffers))
        arguments = call.arguments(targets)
        start = time.perf_counter_ns()
        returned = self.code(**arguments)
        middle = time.perf_counter_ns()
        copies = copies_for(call, arrays, targets, addresses, returned)
        resumed = time.perf_counter_ns()
        charged = [copy for copy in copies if not copy.is_free]
        for copy in charged:
            arrays.assign(copy.target, copy.source)
        copying = time.perf_counter_ns() - resumed if charged else 0
        return (middle - start + copying) / 1e3, [copy for copy in copies if copy.is_free]


class Caller:
    def __init__(self, is_on_gpu: bool, files: list[str]) -> None:
        self._files = files
        self._pace = Pace(PACE_FILE)
        self._function = functools.lru_cache(8192)(functools.partial(Function, is_on_gpu=is_on_gpu))
        self._lent: list[Any] = []  # What the last answer points to.
        self._in_graph: list[Copy] = []  # A graph makes them after its last layer.
        self._libraries: set[Arrays] = set()

    def preload(self) -> None:
        for file in self._files:
            # It fails again when a program needs it, and is then blamed on that one.
            with contextlib.suppress(BaseException):
                load(file)
        # Or each full collection would walk all of PyTorch, in the middle of some sample.
        gc.freeze()

    def answer(self, pointer: Any) -> None:
        exchange = pointer.contents
        self._lent.clear()
        try:
            if exchange.call is None:
                for library in self._libraries:
                    library.release_memory()
                return
            function = self._function(exchange.module, exchange.call)
            self._libraries.add(function.arrays)
            if not exchange.only_loads:
                self._run(function, exchange)
        except BaseException as error:
            exchange.failure, text = RAISED, explanation(error)
            if is_a(error, RESOURCE_ERRORS):
                exchange.failure, text = OUT_OF_RESOURCES, summary(error)
            if is_a(error, COMPILE_ERRORS):
                exchange.failure = NOT_COMPILED
            if isinstance(error, MissingPackage):
                exchange.failure = MISSING_PACKAGE
            self._lent.append(text.encode(errors="replace"))
            exchange.message = self._lent[-1]

    def _run(self, function: Function, exchange: Any) -> None:
        addresses = exchange.addresses[: len(function.call.buffers)]
        with contextlib.ExitStack() as stack:
            if not function.has_run:
                stack.enter_context(self._pace.first_call())
            stack.enter_context(function.arrays.on_stream(exchange.stream))
            if is_captured := function.arrays.is_captured():
                stack.enter_context(function.arrays.graph_memory())
            else:
                self._in_graph.clear()
            exchange.microseconds, copies = function.run(addresses)
        function.has_run = True
        if is_captured:
            self._in_graph += copies
        address = function.arrays.address
        words = [
            word
            for target, source, _, row, gap in copies
            for word in (address(target), address(source), source.nbytes, row, gap)
        ]
        self._lent += [copies, (ctypes.c_uint64 * len(words))(*words)]
        exchange.transfers, exchange.transfer_count = self._lent[-1], len(copies)


def serve(is_on_gpu: bool, files: list[str]) -> None:
    caller = Caller(is_on_gpu, files)
    caller.preload()
    ctypes.CDLL(f"/proc/self/fd/{LIBRARY_FILE}").ksweep_serve(
        is_on_gpu, ctypes.CFUNCTYPE(None, ctypes.POINTER(Exchange))(caller.answer)
    )
