"""Gathers what speaks for and against calling one shown behaviour a fault."""

from bot.issue.snapshot import IssueSnapshot
from bot.search.locations import locate
from bot.search.symbols import source_of_test
from bot.verify.candidate import Candidate, Check
from bot.verify.evidence import Standing
from bot.verify.grounds import inputs
from bot.verify.grounds.crashes import weigh_error, weigh_server_error
from bot.verify.grounds.definitions import Definition, called_definition
from bot.verify.grounds.maintainers import maintainers_word
from bot.verify.grounds.values import weigh_value
from bot.verify.mismatches import uses_local_time
from bot.verify.signature import production_frames
from bot.workspace.results import CaseResult, Failure
from bot.workspace.tree import Tree
from report_formats.model import Ground, Statement


def weigh(
    tree: Tree, issue: IssueSnapshot, candidate: Candidate, check: Check, case: CaseResult
) -> Standing:
    """`case` is the check's test, which has failed as reported."""
    failure = case.failure
    assert failure
    if word := maintainers_word(issue):
        return word
    if not candidate.files:
        return Standing(_own_test(tree, candidate, failure))
    if failure.in_request and production_frames(failure):
        found = weigh_server_error(tree, failure)
        ground = found.ground or _still_stands(tree, candidate.ground)
        return Standing(ground, candidate.objection, found.context)
    test = candidate.files.get(candidate.path, "")
    own = source_of_test(candidate.path, test, check.test) or test
    function = called_definition(tree, check, case, own)
    if failure.kind == "AssertionError" and not production_frames(failure):
        is_local = "TZ" in test and uses_local_time(case, tree)
        found = weigh_value(tree, function, check, in_local_time=is_local)
    else:
        found = weigh_error(tree, function, check, failure)
    arguments = check.calls[-1].arguments if check.calls else ()
    misuse = next(inputs.misuse(function, arguments), None) if function else None
    return Standing(
        ground=found.ground or _still_stands(tree, candidate.ground),
        objection=misuse or found.objection or candidate.objection,
        context=found.context or _opening_words(function, own),
    )


def _own_test(tree: Tree, candidate: Candidate, failure: Failure) -> Ground:
    line = next((frame.line for frame in failure.frames if frame.path == candidate.path), 1)
    place = locate(tree, candidate.path, line, line, "")
    return Ground(kind="documentation", text="The project's own test fails.", location=place)


def _still_stands(tree: Tree, ground: Ground | None) -> Ground | None:
    """A stored test brings the ground of its day, and the quoted lines may have changed since."""
    place = ground.location if ground else None
    now = place and locate(tree, place.path, place.start_line, place.end_line, "")
    return ground if not place or (now and now.excerpt == place.excerpt) else None


def _opening_words(function: Definition | None, test: str) -> Statement | None:
    """Those of a function that the test names. A hook such as `__call__` has none worth reading."""
    if not (function and function.documentation and function.name.rpartition(".")[2] in test):
        return None
    return inputs.quote(function, function.documentation[0])
