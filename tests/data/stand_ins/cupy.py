"""As much of CuPy as ksweep uses, on the memory of the stand-in driver."""

import contextlib
import ctypes
from types import SimpleNamespace

import numpy


class Array(numpy.ndarray):
    @property
    def data(self):
        return SimpleNamespace(ptr=self.ctypes.data)


def asarray(value):
    return numpy.asarray(value).view(Array)


def ndarray(dims, dtype, memory, strides):
    return Array(dims, dtype, memory, strides=strides)


def get_default_memory_pool():
    return SimpleNamespace(free_bytes=lambda: 0)


def launch(kernel):
    ctypes.CDLL("libcuda.so.1").cuLaunchKernelEx(None, kernel.encode(), None, None)


cuda = SimpleNamespace(
    UnownedMemory=lambda address, size, *_: (ctypes.c_char * size).from_address(address),
    MemoryPointer=lambda memory, offset: memory,
    ExternalStream=contextlib.nullcontext,
    get_current_stream=lambda: SimpleNamespace(is_capturing=lambda: False),
)
