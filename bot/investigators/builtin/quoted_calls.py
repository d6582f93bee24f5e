"""From the code that a report quotes to a candidate test."""

from collections.abc import Sequence
from dataclasses import replace

from bot.investigators.builtin import goals, questions, wording
from bot.investigators.builtin.deliberate import why_deliberate
from bot.investigators.builtin.faithful import is_faithful
from bot.investigators.builtin.language import Implying, Written
from bot.investigators.builtin.minimise import minimise
from bot.investigators.builtin.neighbours import find_control, near_finding
from bot.investigators.builtin.plan import Differs, Finding, N, Plan, Raises, Trial
from bot.investigators.builtin.session import read_session
from bot.investigators.builtin.trials import Trials
from bot.investigators.protocol import Brief, Investigation
from bot.verify.candidate import Candidate, Check
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import TestRun

_MAX_NOTES = 5
_TEST_SECONDS = 60


def investigate_calls(brief: Brief, trials: Trials[N]) -> Investigation:
    quoted, cut = read_session(brief.reading, trials.language)
    has_calls = any(step.statement.node and step.statement.calls for step in quoted.steps)
    if not has_calls and isinstance(trials.language, Implying):
        quoted = quoted.with_steps([*quoted.steps, *trials.language.implied(brief.reading)])
    if all(step.statement.node is None for step in quoted.steps):
        left_out = [questions.left_out(step.statement.text) for step in quoted.steps]
        tried = [*cut, *dict.fromkeys(left_out)][:_MAX_NOTES]
        return Investigation(tried=tuple(tried), questions=questions.without_code(brief.reading))
    session, findings = _best_session(quoted, brief, trials)
    if session is None:
        return Investigation(tried=(*cut, "The quoted code could not be started, or was too slow."))
    findings = [minimise(finding, trials) for finding in findings]
    findings = [finding for finding in findings if _hazards_are_reported(finding)]
    groups = [findings] if findings else []
    if findings and (near := near_finding(findings[0], brief.reading, trials)):
        groups.insert(0, [near])
    shows = any(group[0].shows for group in groups)
    candidates = [c for group in groups if (c := _candidate(group, session, brief, trials))]
    if candidates and len(groups) > 1:
        candidates[-1] = replace(candidates[-1], faithful=False)
    return Investigation(
        candidates=tuple(candidates),
        tried=(*cut, *questions.dead_ends(session, findings)[:_MAX_NOTES]),
        questions=() if shows else questions.about(session, brief.reading, brief.bench.project),
    )


def _best_session(
    quoted: Plan[N], brief: Brief, trials: Trials[N]
) -> tuple[Trial[N] | None, list[Finding[N]]]:
    """Run the repaired plans, and take the first that shows the bug, or else the most complete."""
    language = trials.language
    judged: list[tuple[Trial[N], list[Finding[N]]]] = []
    first, *others = language.repair(quoted)
    for plans in ([first], others):
        ran = trials.run(plans, decisive=True)
        mended = [plan for trial in ran[:1] if (plan := language.mend(trial))]
        for trial in [*trials.run(mended, decisive=True), *ran]:
            findings = goals.find(trial, brief.reading, language)
            if findings and findings[0].shows:
                return trial, findings
            judged.append((trial, findings))
        if any(found or all(o.ok for s, o in t.pairs if not s.inline) for t, found in judged):
            break  # The names were right. Other guesses would test something else.
    return max(judged, key=lambda pair: bool(pair[1]), default=(None, []))


def _hazards_are_reported(finding: Finding[N]) -> bool:
    """Set-up may evaluate text or start a process only through the API that the bug is in."""
    api = set(finding.target.statement.calls)
    return all(
        step.reported and (step.view or step.marked or api & set(step.statement.calls))
        for step, outcome in finding.trial.pairs[:-1]
        if outcome.hazard
    )


def _candidate(
    findings: Sequence[Finding[N]], session: Trial[N], brief: Brief, trials: Trials[N]
) -> Candidate | None:
    reasons = [why_deliberate(finding, brief.bench.tree) for finding in findings]
    real = [finding for finding, reason in zip(findings, reasons, strict=True) if not reason]
    deliberate = None if any(finding.shows for finding in real) else reasons[0]
    findings = findings[:1] if deliberate else real
    first = findings[0]
    written, run = _checked_test(findings, session, brief, trials)
    # The plan passed, so a failure would be the written test's own doing.
    passing = (test for f, (test, _) in zip(findings, written.tests, strict=True) if not f.shows)
    if any(_has(run, test, "failed") for test in passing) and not brief.reading.says_intermittent:
        return None
    return Candidate(
        path=written.path,
        files=written.files,
        strict_files=written.strict_files,
        checks=tuple(
            Check(wording.claim(finding), test, symptom)
            for finding, (test, symptom) in zip(findings, written.tests, strict=True)
        ),
        control=written.control,
        expected=wording.expectation(first),
        faithful=is_faithful(findings, session, brief.reading, run),
        reporters_word=not isinstance(first.goal, Raises) or first.outcome.explicit,
        deliberate=deliberate,
        untested=_untested(session),
        intermittent=brief.reading.says_intermittent,
        inputs_from_issue=True,
        warnings=_warnings(findings),
        caveats=_caveats(first),
    )


def _checked_test(
    findings: Sequence[Finding[N]], session: Trial[N], brief: Brief, trials: Trials[N]
) -> tuple[Written, TestRun]:
    """The control ran well alone, but in the file it shares a process with the failing test."""
    control = find_control(findings[0], session, trials)
    written = trials.language.write(findings, control)
    run = brief.bench.run_tests(TestRequest(written.path, written.files, seconds=_TEST_SECONDS))
    if control and not _has(run, written.control, "passed"):
        written = trials.language.write(findings, None)
    return written, run


def _has(run: TestRun, test: str, outcome: str) -> bool:
    return any(case.name == test and case.outcome == outcome for case in run.cases)


def _untested(session: Trial[N]) -> tuple[str, ...]:
    return tuple(
        f"{wording.code(step.statement.text)} should give {wording.code(step.expected)}."
        for step, outcome in session.pairs
        if step.expected and step.actual and step.statement.node and not outcome.views
    )


def _warnings(findings: Sequence[Finding[N]]) -> tuple[str, ...]:
    found = (
        f"{wording.code(step.statement.text)} {outcome.hazard}, with input from the issue. "
        "Read it before you run this test outside a sandbox."
        for finding in findings
        for step, outcome in finding.trial.pairs
        if outcome.hazard
    )
    return tuple(dict.fromkeys(found))


def _caveats(finding: Finding[N]) -> tuple[str, ...]:
    caveats = []
    if finding.near:
        caveats.append(
            "The report's own input does not fail. The test uses a near one, which fails with "
            "the reported error."
        )
    if any(step.altered for step in finding.trial.plan.steps):
        caveats.append("The report does not quote the code just as it stands in the test.")
    added = (step.statement for step in finding.trial.plan.steps if step.block is None)
    built = sorted(name for s in added if s.kind == "assignment" for name in s.defines)
    if built:
        names = ", ".join(map(wording.code, built))
        caveats.append(f"The report does not define {names}. The project's own examples do.")
    if isinstance(finding.goal, Differs):
        caveats.append("The test checks that the wrong result is gone, not what takes its place.")
    return tuple(caveats)
