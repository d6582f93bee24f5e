"""Lets installs reuse bytecode that an earlier install compiled from the very same source.

Every build gets its tools in a new folder, and compiling them again is half of a quick build.
The cache is there during installs only, so no test can write to it.
"""

from __future__ import annotations

import _imp
import hashlib
import marshal
import os
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from typing import Any


def reuse(cache: str) -> None:
    folder = Path(cache)
    compile_source = SourceFileLoader.source_to_code

    def cached(loader: Any, source: Any, path: Any, *rest: Any, **options: Any) -> Any:
        if not isinstance(source, bytes) or options or not __debug__:
            return compile_source(loader, source, path, *rest, **options)
        kept = folder / hashlib.sha256(MAGIC_NUMBER + source).hexdigest()
        with suppress(OSError, EOFError, ValueError):
            code = marshal.loads(kept.read_bytes())
            _imp._fix_co_filename(code, os.fspath(path))  # type: ignore[attr-defined]
            return code
        code = compile_source(loader, source, path, *rest)
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            draft = folder / os.urandom(8).hex()  # Another install may be writing the same file.
            draft.write_bytes(marshal.dumps(code))
            draft.replace(kept)
        return code

    SourceFileLoader.source_to_code = cached  # type: ignore[method-assign, assignment]
