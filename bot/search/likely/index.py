"""The terms of each source file, kept by content, so that a new commit costs only its diff."""

import json
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from bot.search.likely.words import Counted, count_terms
from bot.workspace.tree import Tree

_NAME = "terms-1.json"  # The number changes with the way in which words become terms.
_INDEX = TypeAdapter(dict[str, Counted])
_SPARE = 2  # Times the files of one commit, for those of other commits.


def terms_of(tree: Tree, texts: Mapping[str, str]) -> dict[str, Counted]:
    """`texts` are files of `tree`, by path."""
    file = tree.kept_in / _NAME
    known: dict[str, Counted] = {}
    with suppress(OSError, ValueError):  # It is built again.
        known = _INDEX.validate_json(file.read_bytes())
    blobs = {tree.blob(path): text for path, text in texts.items()}
    if not blobs.keys() <= known.keys():
        current = {
            blob: known.pop(blob) if blob in known else count_terms(text)
            for blob, text in blobs.items()
        }
        known = dict([*known.items()][-_SPARE * len(blobs) :]) | current
        _save(file, known)
    return {path: known[tree.blob(path)] for path in texts}


def _save(file: Path, known: Mapping[str, Counted]) -> None:
    with suppress(OSError), tempfile.TemporaryDirectory(dir=file.parent) as folder:
        (draft := Path(folder, _NAME)).write_text(json.dumps(known, separators=(",", ":")))
        draft.replace(file)
