"""Which of the reporter's conditions the test does not match, among those that could matter.

A condition could matter if the report blames it, or if a line that the test ran depends on it.
"""

import re
from collections.abc import Iterator

from bot.issue.conditions import Conditions
from bot.issue.reading import Reading
from bot.search.locations import source_lines
from bot.verify.candidate import Candidate, Check
from bot.verify.evidence import Mismatch, Trial
from bot.verify.signature import normalise
from bot.verify.trials import run_once
from bot.workspace.bench import Bench
from bot.workspace.results import CaseResult, TestRun
from bot.workspace.tree import Tree

_ASKS_SYSTEM = r"\b(?:sys|process|os)\.(?:platform|name)\b|\bplatform\.\w|(?i:darwin|win32)"
_DEPENDS_ON_SYSTEM = {
    "macOS": re.compile(rf"{_ASKS_SYSTEM}|multiprocessing|realpath|\bwatch\("),
    "Windows": re.compile(
        rf"{_ASKS_SYSTEM}|multiprocessing|\bos\.\w|\bpath\.\w+\(|\bpath\.sep|Path\(|\bopen\("
        r"|(?:read|write)_text\(|\bfs\.\w|\w+Sync\(|tempfile|shutil|subprocess|signal\.|\bglob|\bEOL"
        r"|strftime\(.*%-|fromtimestamp"
        r"|(?<![\w.])(?:join|resolve|normalize|relative|basename|dirname)\(|(?<![\w.])sep\b(?!=)"
    ),
}
_DEPENDS_ON_ZONE = re.compile(
    r"\bfromtimestamp\([^,]*$|\b(?:localtime|mktime|tzlocal)\(|\.(?:astimezone|today)\(\)"
    r"|\.get(?:TimezoneOffset|Hours|Date|Day)\(\)|\.to(?:Locale)?(?:Date|Time)String\(|\)\.timeZone\b",
    re.MULTILINE,
)
_DEPENDS_ON_LOCALE = re.compile(
    r"\blocale\.\w+\(|(?:\bIntl\.\w+|\.toLocale\w+)\((?:\)|undefined)|localeCompare\([^,]*\)"
)
# How a runtime says that it lacks a name or a form that another version has.
_LACKS_A_FEATURE = re.compile(
    r"^(?:Syntax|Import|Reference)Error|is not a (?:function|constructor)|has no attribute"
    r"|unexpected keyword|not subscriptable|unsupported operand"
)
_DEPENDS_ON_RUNTIME = re.compile(r"\bsys\.version|\bprocess\.versions?\b")
_DEPENDS_ON_CHANCE = re.compile(r"\brandom\.\w+\(|\b(?:random|randint|randrange|shuffle)\(")
_READS_DATA = re.compile(r"\b(?:open|connect|read_(?:text|bytes)|readFile\w*|listdir|exists\w*)\(")
_FAR_ZONES = ("America/Los_Angeles", "Pacific/Auckland")


def mismatches(
    conditions: Conditions, candidate: Candidate, trial: Trial, bench: Bench
) -> Iterator[Mismatch]:
    test = "\n".join(candidate.files.values())
    tests = {check.test for check in candidate.checks}
    ran = _lines_run(
        [c for run in trial.runs[:1] for c in run.cases if c.name in tests], bench.tree
    )
    system = conditions.system or ""
    if system in _DEPENDS_ON_SYSTEM and (
        conditions.blames_system or _DEPENDS_ON_SYSTEM[system].search(ran)
    ):
        text = f"the reporter uses {system} and Verdict runs on Linux"
        yield Mismatch(text, blamed=conditions.blames_system)
    if _DEPENDS_ON_ZONE.search(ran):
        yield from _time_zone(conditions.time_zone, candidate, trial, bench)
    if _DEPENDS_ON_LOCALE.search(ran):
        yield from _locale(conditions, test, trial)
    yield from _runtime(conditions, candidate, ran, bench.project.runtime)
    yield from _variables(trial, bench)
    for extra in sorted({*conditions.extras} - {*bench.project.extras}):
        yield Mismatch(f"the reporter's extra `{extra}` could not be installed", blamed=True)
    has_fixtures = len(candidate.files) > 1 or re.search(r"write_?(?:text|bytes|File)", test)
    if conditions.own_data and not has_fixtures and _READS_DATA.search(ran):
        yield Mismatch(f"the test does not have the reporter's data (`{conditions.own_data}`)")


def _variables(trial: Trial, bench: Bench) -> Iterator[Mismatch]:
    """A switch that is set for the project's tests may lead a passing one past the bug."""
    if not (bench.project.variables and trial.runs) or _failures(trial.runs[0]):
        return
    paths = {path for case in trial.runs[0].cases for path in case.lines or ()}
    words = set(re.findall(r"\w+", "\n".join(bench.tree.read_many(paths).values())))
    for name in sorted(words.intersection(bench.project.variables))[:1]:
        yield Mismatch(f"the code reads `{name}`, which was set as for the project's own tests")


def _locale(conditions: Conditions, test: str, trial: Trial) -> Iterator[Mismatch]:
    locale, fails = conditions.locale, _failures(trial.runs[0])
    # To name a locale that the machine lacks has no effect, so only a failure shows that it took.
    is_set = locale and fails and re.search(locale.replace("_", "[-_]"), test)
    if locale and locale != "en_US" and not is_set:
        yield Mismatch(f"the test may not run in the reporter's locale, `{locale}`")
    elif not locale and (conditions.blames_locale or not fails):
        yield Mismatch("the code uses the machine's locale, and the reporter's is not known")


def _runtime(
    conditions: Conditions, candidate: Candidate, ran: str, ours: str
) -> Iterator[Mismatch]:
    name, _, version = ours.partition(" ")
    theirs = conditions.runtimes.get(name.lower().removesuffix(".js"))
    if not theirs or f"{version.lstrip('v')}.".startswith(f"{theirs}."):
        return
    errors = (f"{check.symptom.kind}: {check.symptom.text}" for check in candidate.checks)
    lacks_a_feature = any(map(_LACKS_A_FEATURE.search, errors))
    if conditions.blames_runtime or lacks_a_feature or _DEPENDS_ON_RUNTIME.search(ran):
        text = f"the reporter uses {name} {theirs} and the test ran on {ours}"
        yield Mismatch(text, blamed=conditions.blames_runtime)


def _time_zone(
    zone: str | None, candidate: Candidate, trial: Trial, bench: Bench
) -> Iterator[Mismatch]:
    """A failure that is the same in other zones is not due to ours. A pass proves less."""
    test = "\n".join(candidate.files.values())
    if zone == "UTC" or (zone in test if zone else re.search(r"\bTZ\b", test)):
        return
    here = _failures(trial.runs[0])
    others = (_run_in(one, bench, candidate) for one in ([zone] if zone else _FAR_ZONES))
    if here and all(_failures(run) == here for run in others):
        return
    if zone:
        yield Mismatch(f"the test does not set the reporter's time zone, `{zone}`", blamed=True)
    else:
        text = "the code uses the machine's time zone, which the report does not give"
        question = "What is your machine's time zone? A name such as `Europe/Berlin` is best."
        yield Mismatch(text, question=question)


def _run_in(zone: str, bench: Bench, candidate: Candidate) -> TestRun:
    env = bench.checkout.env
    usual, env["TZ"] = env["TZ"], zone
    try:
        return run_once(bench, candidate)
    finally:
        env["TZ"] = usual


def _failures(run: TestRun) -> list[tuple[str, str]]:
    """With the whole message, since the wrong value may be on any line of it."""
    return [(case.name, normalise(case.failure.message)) for case in run.cases if case.failure]


def is_described(check: Check, reading: Reading) -> bool:
    """Whether the report gives the very error or wrong value with which the test fails."""
    if check.symptom.kind != "AssertionError":
        return not check.symptom.assumed
    actual = (check.actual or "").strip("'\"")
    said = re.findall(rf"(?<![\w.\\/]){re.escape(actual)}(?!\w)", reading.text) if actual else []
    # A value that is just an input of the quoted call has not been given as its result.
    inputs = "\n".join(one.source for call in check.calls for one in call.arguments)
    return len(said) > (bool(actual) and actual in inputs)


def uses_local_time(case: CaseResult, tree: Tree) -> bool:
    return bool(_DEPENDS_ON_ZONE.search(_lines_run([case], tree)))


def uses_chance(trial: Trial, tree: Tree) -> bool:
    cases = [case for run in trial.runs[:1] for case in run.cases]
    return bool(_DEPENDS_ON_CHANCE.search(_lines_run(cases, tree)))


def _lines_run(cases: list[CaseResult], tree: Tree) -> str:
    texts = tree.read_many({path for case in cases for path in case.lines or ()})
    return "\n".join(
        line
        for case in cases
        for path, numbers in (case.lines or {}).items()
        for number, line in enumerate(source_lines(texts.get(path, "")), start=1)
        if number in numbers and not line.lstrip().startswith(("*", "/*", "//", "#"))
    )
