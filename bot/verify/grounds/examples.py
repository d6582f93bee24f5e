"""What the project's tests and documents say of the very call that a report makes."""

import re
from collections.abc import Iterator

from bot.search.locations import locate, source_lines
from bot.verify.candidate import Check
from bot.workspace.git import GitError
from bot.workspace.layout import is_test
from bot.workspace.tree import Match, Tree
from report_formats.model import Statement

_MAX_EXAMPLES = 20
# What stands between a call and its result, in a test, a doctest or a README.
_GIVES = r"\)?;?(?:==+|is|,|\)\.to[\w.]*\(|(?://|#)?(?:=>|->|→|returns)?)"
_EXPECTS_ERROR = re.compile(r"(?<!not\.)(?:raises|throws|rejects|toThrow)|Raises|Traceback")
_DOCUMENT = re.compile(r"(?i)(?:^|/)(?!change|history|news|release)[^/]+\.(?:md|rst)$")


def stated_results(tree: Tree, check: Check) -> Iterator[tuple[Statement, str]]:
    """Each line that gives the wanted value or the reported one for this call, and that value."""
    for match, form, lines in _same_calls(tree, check):
        text = "\n".join(map(_squeezed, lines[1:]))
        for value in filter(None, (check.actual, check.expected)):
            result = rf"{form}\n?{_GIVES}{re.escape(_squeezed(value))}[);,]*$"
            if not re.search(r"\bnot\b", lines[1]) and re.search(result, text, re.MULTILINE):
                yield _said(tree, match, f"gives `{value}` for this very call"), value


def expected_errors(tree: Tree, check: Check) -> Iterator[Statement]:
    """Each line that expects this call to fail."""
    for match, _, (above, line, below) in _same_calls(tree, check):
        opens = above if above.rstrip().endswith((":", "{", "(", "=>")) else ""
        if _EXPECTS_ERROR.search(f"{opens} {line}") or below.strip().startswith("Traceback"):
            yield _said(tree, match, "expects an error from this very call")


def mentions_of_error(tree: Tree, name: str, kind: str) -> Iterator[Statement]:
    """Each line of a manual that names both the function and the error."""
    for match in _search(tree, kind):
        if _DOCUMENT.search(match.path) and re.search(rf"\b{re.escape(name)}\b", match.text):
            yield _said(tree, match, f"says: “{match.text.strip()[:240]}”")


def _same_calls(tree: Tree, check: Check) -> Iterator[tuple[Match, str, list[str]]]:
    """Each line that makes the call, the call as a pattern, and the lines above, at and below."""
    # A call on a variable's value, or with one, means something else wherever it stands.
    if len(check.calls) != 1:
        return
    (call,) = check.calls
    if not call.arguments or any(not a.source or a.source.isidentifier() for a in call.arguments):
        return
    name = call.name.rpartition(".")[2]
    given = (
        rf"(?:{re.escape(one.parameter)}=)?{re.escape(_squeezed(one.source))}"
        for one in call.arguments
    )
    form = rf"{re.escape(name)}\({','.join(given)}\)"
    found = [one for one in _search(tree, f"{name}(") if re.search(form, _squeezed(one.text))]
    for match in found[:_MAX_EXAMPLES]:
        lines = ["", *source_lines(tree.read(match.path) or match.text), ""]
        if len(near := lines[match.line - 1 : match.line + 2]) == 3:
            yield match, form, near


def _search(tree: Tree, text: str) -> list[Match]:
    try:
        return tree.search(text)
    except GitError:
        return []


def _said(tree: Tree, match: Match, what: str) -> Statement:
    who = "own test" if is_test(match.path) else "documentation"
    text = f"The project's {who} {what}" + ("" if what.endswith("”") else ".")
    return Statement(text=text, location=locate(tree, match.path, match.line, match.line, ""))


def _squeezed(code: str) -> str:
    return "".join(code.split()).replace('"', "'").lstrip("*")
