"""What a cubin says of its kernel."""

import struct
from collections.abc import Iterator

CUDA_INFO_SECTION = 0x70000000
SIZED_VALUE = 4
FRAME_SIZE, REGISTER_COUNT = 0x11, 0x2F


def _attributes(cubin: bytes) -> Iterator[tuple[int, bytes]]:
    table, entry_size, count = struct.unpack_from("<Q10xHH", cubin, 0x28)
    for entry in range(table, table + count * entry_size, entry_size):
        kind, at, size = struct.unpack_from("<4xI16xQQ", cubin, entry)
        end = at + size if kind == CUDA_INFO_SECTION else at
        while at < end:
            form, name, field = struct.unpack_from("<BBH", cubin, at)
            length = field if form == SIZED_VALUE else 0
            yield name, cubin[at + 4 : at + 4 + length]
            at += 4 + length


def figure(cubin: bytes, attribute: int) -> int:
    """The largest among its functions. Each value follows its function's symbol."""
    values = (value for name, value in _attributes(cubin) if name == attribute)
    return max((int.from_bytes(value[4:8], "little") for value in values), default=0)
