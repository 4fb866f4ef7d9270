"""Takes what a function returns to its buffers."""

import difflib
import math
from collections.abc import Mapping
from numbers import Number
from typing import Any, NamedTuple

from .arrays import Arrays
from .failures import Misuse
from .layout import Call, Layout

# ksweep's own copies move this many bytes at a time.
ALIGNMENT = 16


class Copy(NamedTuple):
    target: Any
    source: Any
    # Only a plain copy from the function's own memory is free. A cast, a transpose or an input
    # that is handed back is work that the function left undone.
    is_free: bool
    # Some libraries pad the rows that they return. These are in units of ALIGNMENT.
    row: int = 1
    gap: int = 0


def by_name(call: Call, returned: Any) -> Mapping[Any, Any]:
    outputs = [one for one in call.buffers if one.is_output]
    names = [one.name for one in outputs]
    if returned is None or not names:
        return {}
    if isinstance(returned, Mapping):
        for name in returned:
            if name not in names:
                near = difflib.get_close_matches(str(name), names, 1)
                fix = f'did you mean "{near[0]}"?' if near else "use one of: " + ", ".join(names)
                raise Misuse(f'it returns "{name}", which is no output; {fix}')
        return returned
    outputs = [one for one in outputs if one.is_positional] or outputs
    names = [one.name for one in outputs]
    if isinstance(returned, tuple) and len(returned) == len(names):
        return dict(zip(names, returned, strict=True))
    is_array = hasattr(returned, "shape") or isinstance(returned, (Number, list))
    if is_array and len(names) == 1:
        return {names[0]: returned}
    # Launching a Triton kernel gives a handle, which a short function may pass on.
    if not is_array and all(one.is_argument for one in outputs):
        return {}
    kind = "one array" if is_array else f"a {type(returned).__name__}"
    raise Misuse(f"it returns {kind} for {', '.join(names)}; return a dict of arrays by name")


def _check_fit(arrays: Arrays, source: Any, target: Any, layout: Layout) -> None:
    sides = [[size for size in dims if size != 1] for dims in (source.shape, layout.dims)]
    either_is_flat = min(len(source.shape), len(layout.dims)) <= 1
    if math.prod(sides[0]) != math.prod(sides[1]) or not (either_is_flat or sides[0] == sides[1]):
        raise Misuse(
            f'it returns the shape {list(source.shape)} for "{layout.name}", which is '
            f"{list(layout.dims)}; make them agree"
        )
    if arrays.is_integer(target) and not arrays.is_integer(source):
        raise Misuse(
            f'it returns {source.dtype} for "{layout.name}", which is {layout.type}; convert it'
        )


def _row_and_gap(arrays: Arrays, array: Any) -> tuple[int, int] | None:
    """None unless it is dense, or a matrix that is dense but for aligned gaps between rows."""
    if arrays.is_dense(array):
        return 1, 0
    if len(array.shape) != 2 or not arrays.is_dense(array[0]):
        return None
    row = array[0].nbytes
    gap = arrays.address(array[1]) - arrays.address(array[0]) - row
    if gap < 0 or row % ALIGNMENT or gap % ALIGNMENT:
        return None
    return row // ALIGNMENT, gap // ALIGNMENT


def copies_for(
    call: Call, arrays: Arrays, targets: list[Any], addresses: list[int], returned: Any
) -> list[Copy]:
    values = by_name(call, returned)
    spans = [range(at, at + one.bytes) for at, one in zip(addresses, call.buffers, strict=True)]
    copies = []
    for layout, target in zip(call.buffers, targets, strict=True):
        if layout.name not in values or values[layout.name] is target:
            continue
        given = arrays.as_array(values[layout.name])
        _check_fit(arrays, given, target, layout)
        start = arrays.address(given)
        is_alike = given.dtype == target.dtype
        if any(start in span for span in spans):
            source = given.reshape(layout.dims)
            is_in_place = arrays.address(source) == arrays.address(target) and is_alike
            if not is_in_place or arrays.strides(source) != arrays.strides(target):
                # Another output may be about to overwrite it.
                copies.append(Copy(target, arrays.copy(source), False))
            continue
        is_plain = is_alike and arrays.is_dense(target) and start % ALIGNMENT == 0
        if is_plain and (rows := _row_and_gap(arrays, given)):
            copies.append(Copy(target, given, True, *rows))
        else:
            copies.append(Copy(target, given.reshape(layout.dims), False))
    return copies
