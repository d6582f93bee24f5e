"""The files in which a maintainer would make a fix: nothing built, generated or vendored."""

import re

from pathspec import GitIgnoreSpec

from bot.workspace.layout import source_files
from bot.workspace.tree import Tree

_GENERATED = re.compile(
    r"[.-](min|bundle|umd)\.[cm]?js$|\.d\.[cm]?ts$|_pb2\w*\.py$|\.pb\.go$"
    r"|(^|[/._-])generated[._/]|\.gen\.|\.(stories|story|fixtures?|mocks?|bench)\.|(^|/)_*stories_*/"
)
_GENERATED_NOTICE = re.compile(
    r"(?im)^\W{1,8}.{0,60}?(?:@generated|do not (?:edit|modify)"
    r"|\b(?:auto-?|automatically )generated|generated (?:by|from|file|automatically))"
)
_NOTICE_CHARACTERS = 400  # It stands at the head of the file.
_VENDORED = re.compile(r"(^|/)(_?vendor(ed)?|third[_-]?party)/|-\d+\.\d+\.\d+\.js$")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_OUTPUT = re.compile(r"(?P<root>(?:[^/]+/)*?)(?P<folder>dist|build|out|lib|esm?|cjs|umd)/.*js")
_MINIFIED_LINE = 300  # Characters in the average line.


def read_sources(tree: Tree) -> dict[str, str]:
    paths = [p for p in source_files(tree) if not (_GENERATED.search(p) or _VENDORED.search(p))]
    marked = _marked_generated(tree)
    paths = [path for path in paths if not marked.match_file(path)]
    scripts = [path for path in paths if _SCRIPT.search(path)]
    in_src = {(f"/{path}".partition("/src/")[0], _stem(path)) for path in scripts if _in_src(path)}
    originals = [path for path in paths if not _is_copy(tree, path, in_src)]
    texts = tree.read_many(originals or paths)
    return {
        path: text
        for path, text in texts.items()
        if 0 < len(text) <= _MINIFIED_LINE * (text.count("\n") + 1)
        and not _GENERATED_NOTICE.search(text[:_NOTICE_CHARACTERS])
    }


def _marked_generated(tree: Tree) -> GitIgnoreSpec:
    """The files that the repository tells GitHub not to count as its own."""
    rule = r"(?m)^(\S+)\s.*(?<![-!])\blinguist-(?:generated|vendored)(?!=false)"
    return GitIgnoreSpec.from_lines(re.findall(rule, tree.read(".gitattributes") or ""))


def is_built(path: str) -> bool:
    """Whether a file that is not among the sources was built from them."""
    return bool(_SCRIPT.search(path)) and not _VENDORED.search(path)


def _in_src(path: str) -> bool:
    return "/src/" in f"/{path}"


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _is_copy(tree: Tree, path: str, in_src: set[tuple[str, str]]) -> bool:
    """Whether the tree also holds what this script was built from, or a plainer build of it."""
    stem, _, suffix = path.rpartition(".")
    if suffix not in ("js", "cjs", "mjs") or _in_src(path):
        return False
    if f"{stem}.ts" in tree or (suffix != "js" and f"{stem}.js" in tree):
        return True
    output = _OUTPUT.fullmatch(path)
    if output is None:
        is_bundle = f"{stem}.min.js" in tree
        return is_bundle and any(folder in tree.folders for folder in ("src", "lib"))
    root = output["root"]
    if output["folder"] == "lib":  # As often written by hand as built.
        return (f"/{root}"[:-1], _stem(path)) in in_src
    return any(root + folder in tree.folders for folder in ("src", "lib"))
