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


def _fitted(arrays: Arrays, source: Any, target: Any, layout: Layout) -> Any:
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
    return source.reshape(layout.dims)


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
        source = _fitted(arrays, given, target, layout)
        start = arrays.address(source)
        is_alike = source.dtype == target.dtype
        if any(start in span for span in spans):
            is_in_place = start == arrays.address(target) and is_alike
            if not is_in_place or arrays.strides(source) != arrays.strides(target):
                # Another output may be about to overwrite it.
                copies.append(Copy(target, arrays.copy(source), False))
            continue
        is_plain = is_alike and arrays.is_dense(source) and arrays.is_dense(target)
        # Flattening a transposed array has just copied it.
        was_dense = arrays.is_dense(given)
        copies.append(Copy(target, source, is_plain and was_dense and start % ALIGNMENT == 0))
    return copies
