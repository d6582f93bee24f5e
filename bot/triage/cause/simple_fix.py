"""Whether a throwaway fix is simple and safe enough to offer as a draft pull request."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from bot.search.locations import source_lines
from bot.search.symbols import outline
from bot.triage.cause.patch import unified_diff
from bot.triage.context import TriageContext
from bot.triage.results import Conclusion, FixOffer, NearbyTests
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.layout import source_files
from bot.workspace.results import TestRun
from bot.workspace.tree import Tree
from report_formats.model import Verdict

_MAX_FILES = 3
_MAX_CHANGED_LINES = 40
_GUARDED_PATH = re.compile(
    r"(^|/)(migrations?|schemas|protos?|ci)/|(^|/)(setup|noxfile|conftest)\.py$"
    r"|\.d\.[cm]?ts$|\.config\.[cm]?[jt]s$|(^|/)\.[^/]+$"
)
_EXPORT = re.compile(
    r"\s*(export\b|module\.exports\b|exports\.|__all__\b|pub |func (\(.*\) )?[A-Z])"
)


def offer_fix(
    context: TriageContext, conclusion: Conclusion, nearby: NearbyTests | None, *, asked: bool
) -> FixOffer:
    fixed = conclusion.explanation.fixed_files
    patch = unified_diff(context.base, fixed) if conclusion.fix_works else ""
    if not (asked or (context.options.simple_fix and conclusion.verdict.confirms_bug)):
        return FixOffer(patch)
    if reason := next(_failed_conditions(context, conclusion, patch, nearby), None):
        return FixOffer(patch, why_not=f"No pull request was opened, because {reason}.")
    assert conclusion.evidence
    return FixOffer(patch, draft={**conclusion.evidence.candidate.files, **fixed})


def _failed_conditions(
    context: TriageContext, conclusion: Conclusion, patch: str, nearby: NearbyTests | None
) -> Iterator[str]:
    """Each condition that the fix does not meet, as a clause. The costly one comes last."""
    account = conclusion.explanation
    if not conclusion.model:
        yield "writing a fix needs a model, and none is configured"
    if conclusion.verdict is not Verdict.REPRODUCED:
        yield "the verdict is not REPRODUCED"
    if not patch:
        yield "no throwaway fix turned the test from red to green"
    if any(linked.state == "open" for linked in context.issue.pull_requests):
        yield "an open pull request is linked already"
    if account.needs_decision:
        yield "what should happen is a product decision"
    yield from objections_to_change(context.base, account.fixed_files, patch)
    if not nearby or nearby.run.problem:
        yield "no nearby existing tests could be run to show that nothing else breaks"
        return
    request = TestRequest(nearby.path, account.fixed_files, needs_lines=False)
    after = context.installed.base.run_tests(request)
    if after.problem or not _passing(nearby.run) <= _passing(after):
        yield f"the fix makes `{nearby.path}` worse ({after.tally})"


def objections_to_change(tree: Tree, fixed: Mapping[str, str], patch: str) -> Iterator[str]:
    changed = [line[1:] for line in patch.split("\n") if re.match(r"[-+](?!-- a/|\+\+ b/)", line)]
    if len(fixed) > _MAX_FILES or len(changed) > _MAX_CHANGED_LINES:
        yield f"the change is not small ({len(changed)} lines in {len(fixed)} files)"
    if len({PurePosixPath(path).parent for path in fixed}) > 1:
        yield "the change spans more than one folder"
    sources = set(source_files(tree))
    for path, text in fixed.items():
        if path not in sources or _GUARDED_PATH.search(path):
            yield f"`{path}` is a schema, dependency, build or CI file"
        if not tree.is_utf8(path):
            yield f"`{path}` is not plain UTF-8, and rewriting it could change other bytes"
        if _contract(path, tree.read(path) or "") != _contract(path, text):
            yield f"it changes a public signature or export in `{path}`"


def _contract(path: str, text: str) -> set[str]:
    """The headers of a file's public definitions, and its exports."""
    lines = source_lines(text)
    found = {line.strip() for line in lines if _EXPORT.match(line)}
    for symbol in outline(path, text):
        if not re.search(r"(^|\.)[_#](?!_)", symbol.name):
            body = "\n".join(lines[symbol.start_line - 1 : symbol.end_line])
            header = re.split(r"(?::|\{|=>)[ \t]*(?:#.*|//.*)?\n", body, maxsplit=1)[0]
            found.add(" ".join([symbol.name, *header.split()]))
    return found


def _passing(run: TestRun) -> set[str]:
    failing = {case.name for case in run.cases if case.outcome != "passed"}
    return {case.name for case in run.cases} - failing
