"""Merges an untrusted diff with a checkout's commit, and puts the result in a scratch layer.

Only git in the sandbox reads the diff, so nothing of it reaches the mirror or an installation.
"""

import base64
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from bot.workspace.checkout import OUT, REPO, Checkout, Scratch
from bot.workspace.sandbox.protocol import Completed
from bot.workspace.tree import Tree

_FOLDER = f"{OUT}/change"
_NEXT_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_NEW_NAME = re.compile(rb"^(?:\+\+\+|---) ([^\t\r\n]+)", re.MULTILINE)
_WITHOUT_CONTENT = re.compile(rb"^Binary files .* differ$", re.MULTILINE)
_ENTRY = re.compile(r":(\d+) (\d+) \w+ \w+ (\w)\0([^\0]+)\0")
_PLAIN_MODES = {"000000", "100644", "100755"}

# One file at a time, so that a conflict in a changelog does not hold up the rest.
_MERGE = f"""export GIT_INDEX_FILE={_FOLDER}/index
git read-tree HEAD
for part in {_FOLDER}/part-*; do
    base64 -d "$part" | git apply --cached --3way --whitespace=nowarn "$@" ||
        base64 -d "$part" | git apply --numstat -z "$@" >"$part.failed"
done
git diff-index --cached --raw -z HEAD >{_FOLDER}/entries"""
_EXTRACT = f"""export GIT_INDEX_FILE={_FOLDER}/index GIT_LITERAL_PATHSPECS=1
git ls-files -z -- "$@" | git checkout-index -z --stdin --prefix={_FOLDER}/files/"""
_KEEP = f"""{_EXTRACT}
git diff-index --cached --binary HEAD -- "$@" | base64 >{_FOLDER}/kept"""
# Not `git apply` on the files themselves, since the install may have rewritten some.
_PUT = f"""tree=$(export GIT_INDEX_FILE={_FOLDER}/index
    git read-tree HEAD && base64 -d {_FOLDER}/kept | git apply --cached --whitespace=nowarn &&
    git write-tree)
git --literal-pathspecs restore --source="$tree" --staged --worktree -- "$@" """


class PatchError(Exception):
    """The diff can't be used at all. The message is a clause, to follow "because"."""


class Omission(Enum):
    """Why a file of a change is left out."""

    CONFLICT = auto()
    BINARY = auto()  # The diff says only that it differs.
    LINK = auto()  # A symbolic link, or a submodule.
    TEST = auto()
    RUNNER = auto()
    INSTALL = auto()


@dataclass(frozen=True)
class Overlay:
    """The files of a change that are put over the base for a run."""

    texts: Mapping[str, str | None]  # By path, for the host to read. None: the file is removed.
    diff: str  # Against the base, in Base64, so that modes and all bytes are kept.
    # The edited manifests, by path. They are only to be read, and are never put in place.
    manifests: Mapping[str, str] = field(default_factory=dict)

    @property
    def files(self) -> dict[str, str]:
        """What `put_in` needs in the layer."""
        return {f"{_FOLDER}/kept": self.diff}

    def put_in(self, scratch: Scratch) -> Completed:
        return _shell(scratch, _PUT, *self.texts)


def merge(
    checkout: Checkout, diff: bytes, screen: Callable[[str], Omission | None]
) -> tuple[Overlay, dict[str, Omission]]:
    """Return what is kept and what is not. `screen` judges each path. Raises `PatchError`."""
    # A diff of files with CRLF has it only in their lines. In a heading, an editor has put it.
    is_converted = bool(re.search(rb"^(diff --git|\+\+\+) .*\r$", diff, re.MULTILINE))
    diff = re.sub(rb"\r+\n", b"\n", diff) if is_converted else diff
    options = ["--ignore-whitespace"] if is_converted else []
    options += ["-p0"] if _lacks_prefixes(diff, checkout.tree) else []
    pieces = _NEXT_FILE.split(diff.removesuffix(b"\n") + b"\n")
    parts = {f"{_FOLDER}/part-{n:06}": part for n, part in enumerate(pieces[1:] or pieces)}

    with checkout.scratch(
        {name: base64.b64encode(parts[name]).decode() for name in parts}
    ) as layer:
        _require(_shell(layer, _MERGE, *options))
        omitted = {
            path: screen(path) or (Omission.BINARY if is_binary else Omission.CONFLICT)
            for name, part in parts.items()
            for is_binary in [_WITHOUT_CONTENT.search(part)]
            for path in re.findall(r"\t\S+\t([^\0]+)\0", layer.read(f"{name}.failed") or "")
        }
        removed, edited = {}, []
        for old, new, status, path in _ENTRY.findall(layer.read(f"{_FOLDER}/entries") or ""):
            link = None if {old, new} <= _PLAIN_MODES else Omission.LINK
            if why := omitted.get(path) or screen(path) or link:
                if why is Omission.INSTALL and status == "M" and not (link or path in omitted):
                    edited.append(path)
                omitted[path] = why
            else:
                removed[path] = status == "D"
        if not removed:
            return Overlay({}, ""), omitted
        _require(_shell(layer, _KEEP, *removed))
        if edited:
            _require(_shell(layer, _EXTRACT, *edited))

        def read(path: str) -> str:
            return layer.read(posixpath.join(_FOLDER, "files", path)) or ""

        texts = {path: None if is_removed else read(path) for path, is_removed in removed.items()}
        manifests = {path: read(path) for path in edited}
        return Overlay(texts, layer.read(f"{_FOLDER}/kept") or "", manifests), omitted


def _lacks_prefixes(diff: bytes, tree: Tree) -> bool:
    """Whether its paths start at the repository's root, and not with `a/` and `b/`."""
    return any(name.decode(errors="replace") in tree for name in _NEW_NAME.findall(diff))


def _shell(scratch: Scratch, script: str, *arguments: str) -> Completed:
    return scratch.run(["sh", "-ec", script, "change", *arguments], cwd=REPO, launched=False)


def _require(done: Completed) -> None:
    if not done.ok:
        last = done.output.strip().rpartition("\n")[2].replace("`", "'")[:200]
        raise PatchError(f"git could not read the diff (`{last or done.exceeded}`)")
