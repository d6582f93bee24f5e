"""What an installation lacks that the project's own CI has. No run that needs it is evidence."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from bot.workspace.checkout import WORK, Checkout
from bot.workspace.layout import holds_tests, is_production, is_test, source_files
from bot.workspace.linked import LinkedContent
from bot.workspace.tree import Tree

_FILE = f"{WORK}/gaps.json"
_NAMED_FILES = 3
# An empty folder can be imported, and then lacks every name.
_NOT_THERE = (
    r"(?i)ImportError|ModuleNotFound|cannot find (module|package)|failed to (resolve|load)"
    r"|module \S+ has no attribute|no such file|ENOENT"
)
# A reader that chokes on a pointer often quotes its first bytes.
_POINTER_TEXT = r"git-lfs|version h|b'vers|invalid load key, 'v'|Unexpected token '?v\b"


@dataclass(frozen=True)
class Gap:
    what: str  # To follow "it seems to need".
    note: str  # Whole sentences, for the report.
    in_output: str  # A pattern for what a run prints when it fails for want of this.
    in_source: str = ""  # A pattern for how code that uses it names it.


_GAPS = TypeAdapter(list[Gap])


def record_gaps(checkout: Checkout, gaps: Sequence[Gap]) -> None:
    checkout.notes += [gap.note for gap in gaps]
    checkout.write(_FILE, _GAPS.dump_json(list(gaps)).decode())


def gaps_of(checkout: Checkout) -> list[Gap]:
    return _GAPS.validate_json(checkout.read(_FILE) or "[]")


def in_linked(linked: LinkedContent, tree: Tree) -> list[Gap]:
    gaps = []
    for path in (each.path for each in linked.submodules if not each.store):
        name = posixpath.basename(path)
        named = _any_word([name, name.replace("-", "_")])
        note = (
            f"The submodule `{path}` could not be fetched, so no test that needs it counts. "
            "Verdict takes a submodule from the same GitHub or from a local clone's own, and a "
            "private one only for a private repository, where the App is installed on both and "
            "its operator has listed the pair in `VERDICT_PRIVATE_SUBMODULES`."
        )
        may_be_imported = is_production(f"{path}/") or is_test(f"{path}/")
        as_path = re.escape(path) + r"(?!\w)"
        sign = f"{_NOT_THERE}|{as_path}" if may_be_imported else as_path
        in_source = "|".join([named, *_in_data_folders([path], tree)])
        gaps.append(Gap(f"the submodule `{path}`", note, sign, in_source))
    if paths := [each.path for each in linked.large_files if not each.content]:
        more = f" and {len(paths) - _NAMED_FILES} more" if paths[_NAMED_FILES:] else ""
        listed = ", ".join(f"`{path}`" for path in paths[:_NAMED_FILES]) + more
        note = f"Git LFS files were not downloaded ({listed}), so no test that needs one counts."
        named = _naming(paths, tree)
        gaps.append(Gap("a file in Git LFS", note, f"{_POINTER_TEXT}|{named}", named))
    return gaps


def _naming(paths: Sequence[str], tree: Tree) -> str:
    """Code names such a file, or a folder of data that holds it, or a pattern for its ending."""
    endings = {re.escape(posixpath.splitext(path)[1]) for path in paths} - {""}
    forms = [_any_word(map(posixpath.basename, paths)), *_in_data_folders(paths, tree)]
    return "|".join([*forms, *(rf"[*}}]{ending}\b" for ending in sorted(endings))])


def _in_data_folders(paths: Sequence[str], tree: Tree) -> list[str]:
    """A pattern for the folders around `paths` that hold no code, if there are any."""
    code = (*source_files(tree), *filter(holds_tests, tree.paths))
    folders = {*map(posixpath.dirname, paths)} - {*map(posixpath.dirname, code), ""}
    return [rf"""['"/]{_any_word(map(posixpath.basename, folders))}['"/]"""] if folders else []


def _any_word(words: Iterable[str]) -> str:
    return rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(set(words))))})(?!\w)"
