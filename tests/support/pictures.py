"""A report with screenshots, and their files."""

import struct
import zlib

from report_formats.model import Screenshot
from tests.support.reports import full_report

FAILURE, FIXED = "screenshots/1-failure.png", "screenshots/2-fixed.png"
TRACE = "screenshots/trace.zip"


def png(grey):
    """A picture of one pixel."""
    chunks = [b"IHDR" + struct.pack(">II5B", 1, 1, 8, 0, 0, 0, 0)]
    chunks += [b"IDAT" + zlib.compress(bytes([0, grey])), b"IEND"]
    framed = (struct.pack(f">I{len(it)}sI", len(it) - 4, it, zlib.crc32(it)) for it in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


CAPTURES = {FAILURE: png(0), FIXED: png(255), TRACE: b"PK\3\4 a trace"}


def pictured_report(caption="At `9c1f4e7`, where the test `shows days` fails.", **changes):
    report = full_report(**changes)
    shots = [
        Screenshot(path=FAILURE, caption=caption),
        Screenshot(
            path=FIXED, caption="With the throwaway fix, where the test `shows days` passes."
        ),
    ]
    test = report.reproduction.model_copy(update={"screenshots": shots, "trace": TRACE})
    return report.model_copy(update={"reproduction": test})
