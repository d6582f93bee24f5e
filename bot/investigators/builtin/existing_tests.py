"""Runs the project's own test, when the report names one that fails."""

from pathlib import PurePosixPath

from bot.investigators.builtin import matching
from bot.investigators.builtin.wording import code
from bot.investigators.protocol import Brief, Investigation
from bot.issue.reading import NamedTest, Reading
from bot.verify.candidate import Candidate, Check, Symptom
from bot.workspace import layout
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import CaseResult
from bot.workspace.tree import Tree

_MAX_NAMES = 5
_SECONDS = 45


def investigate_named_test(brief: Brief) -> Investigation:
    reading, bench = brief.reading, brief.bench
    if not (reading.says_crash or reading.says_intermittent):
        return Investigation()
    located = ((test.name, _locate(test, bench.tree)) for test in reading.tests[:_MAX_NAMES])
    name, path = next(((name, path) for name, path in located if path), ("", None))
    if path is None:
        return Investigation()
    run = bench.run_tests(TestRequest(path, seconds=_SECONDS))
    if run.problem:
        run = bench.run_tests(TestRequest(path, only=(name,), seconds=_SECONDS))
    named = [case for case in run.cases if case.name.partition("[")[0] == name]
    case = max(named, key=lambda case: case.outcome == "failed", default=None)
    if case is None or case.outcome not in ("passed", "failed"):
        return Investigation(tried=(f"The project's test {code(name)} could not be run here.",))
    symptom = _symptom(case, reading)
    if symptom is None:
        return Investigation(tried=(f"{code(name)} fails here, but not as the report says.",))
    others = (c.name for c in run.cases if c.outcome == "passed" and c not in named and c.lines)
    control = next(others, None)
    how = "fails now and then" if reading.says_intermittent else "fails"
    candidate = Candidate(
        path=path,
        files={},
        checks=(Check(f"The project's test {code(name)} {how}.", case.name, symptom),),
        control=control,
        expected="The test passes.",
        intermittent=reading.says_intermittent,
        only=(case.name, control) if control else (case.name,),
    )
    return Investigation(candidates=(candidate,))


def _locate(test: NamedTest, tree: Tree) -> str | None:
    """The one test file that has this name in it and fits the quoted path."""
    tests = set(layout.test_files(tree))
    around = [("def ", "("), ("func ", "("), ("fn ", "("), *((mark, mark) for mark in "'\"`")]
    forms = "\n".join(f"{a}{test.name}{b}" for a, b in around)
    paths = {match.path for match in tree.search(forms)} & tests
    quoted = test.path.replace("/", ".").split(".")
    fitting = [path for path in paths if PurePosixPath(path).name.partition(".")[0] in quoted]
    if len(fitting) > 1:
        fitting = [path for path in fitting if test.path.endswith(path)]
    found = fitting if test.path else list(paths)
    return found[0] if len(found) == 1 else None


def _symptom(case: CaseResult, reading: Reading) -> Symptom | None:
    """None if the test fails in a way that may as well be this machine's doing."""
    kinds = [error.kind for error in reading.errors] or ["AssertionError"]
    if case.failure is None:
        return Symptom(kinds[0])
    if case.failure.kind in kinds and not matching.is_circumstantial(case.failure.kind):
        return Symptom(case.failure.kind)
    return None
