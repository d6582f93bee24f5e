"""A throwaway fix as a diff, and the places that it changes."""

import difflib
from collections.abc import Iterator, Mapping

from bot.search.locations import locate, source_lines
from bot.workspace.tree import Tree
from report_formats.model import Location


def unified_diff(tree: Tree, fixed_files: Mapping[str, str]) -> str:
    lines: list[str] = []
    for path, text in fixed_files.items():
        before, after = source_lines(tree.read(path) or ""), source_lines(text)
        lines += difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def changed_places(tree: Tree, fixed_files: Mapping[str, str]) -> Iterator[Location]:
    reason = "A throwaway fix here turns the test green."
    for path, text in fixed_files.items():
        before = source_lines(tree.read(path) or "")
        matcher = difflib.SequenceMatcher(None, before, source_lines(text), autojunk=False)
        for hunk in matcher.get_grouped_opcodes(1):
            if location := locate(tree, path, hunk[0][1] + 1, hunk[-1][2], reason):
                yield location
