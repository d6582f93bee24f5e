"""Whether a throwaway fix is simple and safe enough to offer as a draft pull request."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from bot.search.locations import source_lines
from bot.search.symbols import outline
from bot.triage.dossier import Dossier
from bot.workspace.bench import Bench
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


def failed_condition(dossier: Dossier, bench: Bench, nearby_path: str | None) -> str | None:
    """The first condition that the fix does not meet, as a clause. The costly one comes last."""
    return next(_failed_conditions(dossier, bench, nearby_path), None)


def _failed_conditions(dossier: Dossier, bench: Bench, nearby_path: str | None) -> Iterator[str]:
    if not dossier.model:
        yield "writing a fix needs a model, and none is configured"
    if dossier.verdict is not Verdict.REPRODUCED:
        yield "the verdict is not REPRODUCED"
    account, judgement = dossier.explanation, dossier.judgement
    if not (account and judgement and dossier.patch):
        yield "no throwaway fix turned the test from red to green"
        return
    if any(linked.state == "open" for linked in dossier.issue.pull_requests):
        yield "an open pull request is linked already"
    if account.needs_decision or judgement.evidence.candidate.reporters_word:
        yield "what should happen is a product decision"
    yield from objections_to_change(bench.tree, account.fixed_files, dossier.patch)
    if not (nearby_path and dossier.nearby) or dossier.nearby.problem:
        yield "no nearby existing tests could be run to show that nothing else breaks"
        return
    after = bench.run_tests(TestRequest(nearby_path, account.fixed_files, needs_lines=False))
    if after.problem or not _passing(dossier.nearby) <= _passing(after):
        yield f"the fix makes `{nearby_path}` worse ({after.tally})"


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
