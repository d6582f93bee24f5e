"""Takes pictures and traces out of the sandbox, where a test could have written anything."""

import struct

from bot.workspace.checkout import Scratch

MAX_PICTURE_BYTES = 2 << 20
MAX_TRACE_BYTES = 16 << 20
_MAX_SIDE = 4096
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_PNG_END = b"IEND\xaeB`\x82"


def as_picture(data: bytes | None) -> bytes | None:
    """None unless it is a whole PNG of a screen's size."""
    if not (data and data.startswith(_PNG_START) and data.endswith(_PNG_END)):
        return None
    sides = struct.unpack_from(">II", data, len(_PNG_START))
    return data if len(data) <= MAX_PICTURE_BYTES and max(sides) <= _MAX_SIDE else None


def read_trace(scratch: Scratch, path: str) -> bytes | None:
    data = scratch.read_bytes(path) or b""
    return data if data.startswith(b"PK\3\4") and len(data) <= MAX_TRACE_BYTES else None
