"""From the code that a report quotes to a candidate test."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.investigators.builtin import goals, questions, wording
from bot.investigators.builtin.faithful import is_faithful
from bot.investigators.builtin.implied import implied_calls
from bot.investigators.builtin.minimise import minimise
from bot.investigators.builtin.neighbours import find_control, near_scenario
from bot.investigators.builtin.plan import Differs, Plan, PlanRun, Rejects, Scenario
from bot.investigators.builtin.repairs import repaired
from bot.investigators.builtin.runner import PlanRunner
from bot.investigators.builtin.session import read_session
from bot.investigators.builtin.writer import TestWriter
from bot.investigators.formatting import formatted
from bot.investigators.protocol import Brief, Investigation
from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.signature import shows
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import TestRun

_MAX_NOTES = 5
_TEST_SECONDS = 60


def investigate_calls(brief: Brief, runner: PlanRunner, writer: TestWriter) -> Investigation:
    reading, tree = brief.reading, brief.bench.tree
    quoted, cut = read_session(reading, runner.language)
    is_guess = not any(s.statement.calls and not s.statement.omission for s in quoted.steps)
    if is_guess:
        quoted = quoted.with_steps([*quoted.steps, *implied_calls(reading, runner.language)])
    omissions = [reason for step in quoted.steps if (reason := step.statement.omission)]
    tried = [*cut, *map(wording.left_out, dict.fromkeys(omissions))][:_MAX_NOTES]
    if len(omissions) == len(quoted.steps):
        asked = () if tried else questions.without_code(reading, tree)
        return Investigation(tried=tuple(tried), questions=asked)
    session, scenarios = _best_session(quoted, brief, runner)
    if session is None:
        return Investigation(tried=(*cut, "The quoted code could not be started, or was too slow."))
    is_steady = not reading.says_intermittent
    scenarios = [minimise(scenario, runner, is_steady=is_steady) for scenario in scenarios]
    scenarios = [scenario for scenario in scenarios if _hazards_are_reported(scenario)]
    groups = [scenarios] if scenarios else []
    if scenarios and is_steady and (near := near_scenario(scenarios[0], reading, runner)):
        groups.insert(0, [minimise(near, runner, is_steady=True)])
    groups = [group for group in groups if group[0].shows or not is_guess]
    candidates = [c for one in groups if (c := _candidate(one, session, brief, runner, writer))]
    if candidates and len(groups) > 1:
        candidates[-1] = replace(candidates[-1], faithful=False)
    if not is_guess:  # How a guess of our own went wrong tells the reader nothing.
        tried = [*cut, *questions.dead_ends(session, scenarios)[:_MAX_NOTES]]
    return Investigation(
        candidates=tuple(candidates),
        tried=tuple(tried),
        questions=() if groups or cut else questions.about(session, reading, tree),
    )


def _best_session(
    quoted: Plan, brief: Brief, runner: PlanRunner
) -> tuple[PlanRun | None, list[Scenario]]:
    """Run the repaired plans, and take the first that shows the bug, or else the most complete."""
    language = runner.language
    judged: list[tuple[PlanRun, list[Scenario]]] = []
    first, *others = repaired(quoted, language)
    for plans in ([first], others):
        ran = runner.run(plans, decisive=True)
        mended = [run.plan.with_steps(language.mended(*pair) for pair in run.pairs) for run in ran]
        again = runner.run([plan for plan in mended[:1] if plan not in plans], decisive=True)
        for run in [*again, *ran]:
            scenarios = goals.find(run, brief.reading, language)
            if scenarios and scenarios[0].shows:
                return run, scenarios
            judged.append((run, scenarios))
        if any(all(o.ok for step, o in run.pairs if not step.inline) for run, _ in judged):
            break  # The names were right. Other guesses would test something else.
    return max(judged, key=lambda pair: bool(pair[1]), default=(None, []))


def _hazards_are_reported(scenario: Scenario) -> bool:
    """Set-up may evaluate text or start a process only through the API that the bug is in."""
    api = set(scenario.target.statement.calls)
    return all(
        step.reported and (step.view or step.marked or api & set(step.statement.calls))
        for step, outcome in scenario.run.pairs[:-1]
        if outcome.hazard
    )


def _candidate(
    scenarios: Sequence[Scenario],
    session: PlanRun,
    brief: Brief,
    runner: PlanRunner,
    writer: TestWriter,
) -> Candidate | None:
    first, is_steady = scenarios[0], not brief.reading.says_intermittent
    plain, checks = writer.tests(scenarios)
    files = formatted(brief.bench, plain)
    run = _run(brief.bench, files)
    if is_steady and not _goes_as_planned(scenarios, checks, run) and files != plain:
        files, run = plain, _run(brief.bench, plain)
    as_planned = _goes_as_planned(scenarios, checks, run)
    if is_steady and not as_planned and not first.shows:
        return None  # The plan passed, so a failure would be the written test's own doing.
    control = find_control(first, session, runner) if is_steady else None
    control_file, control_name = writer.control(first, control)
    return Candidate(
        path=next(iter(files)),
        files=files,
        checks=tuple(_as_worded(check, run) for check in checks),
        control=control_name,
        control_file=control_file,
        expected=wording.expectation(first),
        faithful=as_planned and is_faithful(scenarios, session, brief.reading, run),
        untested=_untested(session, scenarios),
        intermittent=not is_steady,
        inputs_from_issue=True,
        warnings=_warnings(scenarios),
        caveats=_caveats(first),
    )


def _run(bench: Bench, files: Mapping[str, str]) -> TestRun:
    return bench.run_tests(TestRequest(next(iter(files)), files, seconds=_TEST_SECONDS))


def _goes_as_planned(scenarios: Sequence[Scenario], checks: Sequence[Check], run: TestRun) -> bool:
    def agrees(scenario: Scenario, check: Check) -> bool:
        case = run.case(check.test)
        ends_well = scenario.run.outcomes[-1].ok or isinstance(scenario.goal, Rejects)
        is_ok = ends_well and not scenario.shows
        return case is not None and case.outcome == ("passed" if is_ok else "failed")

    return all(map(agrees, scenarios, checks))


def _as_worded(check: Check, run: TestRun) -> Check:
    """The check, without the wrong value in its symptom if this runner does not repeat that."""
    case = run.case(check.test)
    if check.actual and case and case.failure and not shows(case.failure, check.symptom):
        return replace(check, symptom=Symptom(check.symptom.kind))
    return check


def _untested(session: PlanRun, scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    tested = {scenario.target.statement.text for scenario in scenarios}
    return tuple(
        f"{wording.code(step.statement.text)} should give {wording.code(step.expected)}."
        for step, outcome in session.pairs
        if step.expected and step.actual and step.statement.text and not outcome.views
        if step.statement.text not in tested
    )


def _warnings(scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    pairs = (pair for scenario in scenarios for pair in scenario.run.pairs)
    found = (wording.warning(step.statement.text, o.hazard) for step, o in pairs if o.hazard)
    return tuple(dict.fromkeys(found))


def _caveats(scenario: Scenario) -> tuple[str, ...]:
    caveats = []
    if scenario.near:
        caveats.append(
            "The report's own input does not fail. The test uses a near one, which fails with "
            "the reported error."
        )
    if any(step.altered for step in scenario.steps):
        caveats.append("The report does not quote the code just as it stands in the test.")
    added = (step.statement for step in scenario.steps if step.block is None)
    if built := sorted(name for s in added if s.kind == "assignment" for name in s.binds):
        names = ", ".join(map(wording.code, built))
        caveats.append(f"The report does not define {names}. The project's own examples do.")
    if isinstance(scenario.goal, Differs):
        caveats.append("The test checks that the wrong result is gone, not what takes its place.")
    return tuple(caveats)
