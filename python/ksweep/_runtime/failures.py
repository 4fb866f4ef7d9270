"""Exceptions of the user's code, as text for a result."""

import os
import traceback

MOST_FRAMES = 6
MOST_CHARACTERS = 2000

# Triton's, PyTorch's and CuPy's.
RESOURCE_ERRORS = {"OutOfResources", "OutOfMemoryError", "MemoryError"}
COMPILE_ERRORS = {"CompilationError", "PTXASError"}


class Misuse(Exception):
    """The function breaks a rule of ksweep's. A traceback would not help."""


class MissingPackage(Exception):
    """The machine lacks what the config asks for."""


def is_a(value: object, names: set[str]) -> bool:
    """`isinstance` by the names of classes, whose packages need not be installed."""
    return any(kind.__name__ in names for kind in type(value).__mro__)


def summary(error: BaseException) -> str:
    if isinstance(error, (Misuse, MissingPackage)):
        return str(error)
    # Its own text is a listing that ends with the reason.
    if is_a(error, {"CompilationError"}):
        reason = str(error.__cause__ or vars(error).get("error_message") or "").strip()
        last_line = reason.rpartition("\n")[2]
        return f"CompilationError: {last_line}\n{error}"[:MOST_CHARACTERS]
    return "".join(traceback.format_exception_only(type(error), error)).strip()[:MOST_CHARACTERS]


def explanation(error: BaseException) -> str:
    """The error and then its traceback, since tables show only a first line."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((os.path.dirname(__file__), "<frozen "))
    ]
    lines = [summary(error)]
    if frames:
        lines.append("Traceback (most recent call last):")
        lines.append("".join(traceback.format_list(frames[-MOST_FRAMES:])).rstrip())
    # Triton gives the reason for a compile error as its cause.
    while error.__cause__ is not None and len(lines) < MOST_FRAMES:
        error = error.__cause__
        lines.append("Caused by " + summary(error))
    return "\n".join(lines)
