"""Checks the model's findings against the notebook and the repository, and keeps what holds."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from bot.investigators.model.citations import Citations
from bot.investigators.model.findings import (
    Misbehaviour,
    Submission,
    SubmittedTest,
)
from bot.investigators.model.first_screen import split_summary
from bot.investigators.model.notebook import Notebook, NotebookEntry
from bot.investigators.model.quoting import IssueText
from bot.investigators.model.rejections import RejectedError, asserts, objections
from bot.investigators.protocol import Brief, Explanation, Investigation
from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.observation import Absent, Refused, Shown, Unclear, observe, passes
from bot.workspace.results import TestRun
from report_formats.model import Claim, Ground, Location, Statement, Verdict

_VERDICTS = {
    "reproduced": (Verdict.REPRODUCED, Verdict.PARTIALLY_REPRODUCED),
    "as_described": (Verdict.AS_DESCRIBED,),
    "already_fixed": (Verdict.ALREADY_FIXED,),
    "not_reproduced": (Verdict.NOT_REPRODUCED, Verdict.INCONCLUSIVE),
    "intended": (Verdict.AS_DESCRIBED, Verdict.INCONCLUSIVE),
    "inconclusive": (Verdict.INCONCLUSIVE,),
}
_READ_FIRST = (
    "A language model wrote this test from an untrusted report. Read it before you run it."
)
_REACHES_OUT = re.compile(
    r"\b(subprocess|child_process|os\.system|os\.popen|socket|(?<!\.)(eval|exec)(?=\()|rmtree|rmSync"
    r"|os/exec|process::Command|RemoveAll|remove_dir_all)\b"
)


class SubmissionReview:
    def __init__(self, brief: Brief, notebook: Notebook, issue: IssueText) -> None:
        self._notebook = notebook
        self._issue = issue
        self._earlier = brief.earlier or Investigation()
        self._citations = Citations(brief.bench.tree, brief.issue, notebook)

    def accept(self, findings: Submission) -> Investigation:
        """Raises one `RejectedError` with every problem, since each round costs a request."""
        problems = [*_omissions(findings)]
        cite, given = self._citations, findings.reproduction
        locations, claims, opinions, ground = [], [], {}, None
        candidates: tuple[Candidate, ...] = self._earlier.candidates
        fix: Mapping[str, str] = {}
        for cited in findings.locations:
            with _noting(problems):
                locations.append(cite.locate(cited))
        for claim in findings.claims:
            with _noting(problems):
                claims.append(cite.claim(claim))
        for opinion in findings.pull_requests:
            with _noting(problems):
                opinions[opinion.number] = cite.opinion(opinion)
        if findings.conclusion == "reproduced":
            with _noting(problems):
                ground = cite.ground(findings.ground)
        if given and findings.conclusion != "inconclusive":
            with _noting(problems):
                own = replace(self._candidate(findings, given), ground=ground)
                problems += self._faults(findings, given, own, locations)
                fix = self._fix(findings, own)
                if findings.conclusion == "already_fixed":
                    own = replace(own, failed_at=self._release_that_fails(own))
                candidates = (own, *(c for c in candidates if c.files != own.files))
            claims[:0] = (_put_down_to(text, locations) for text in given.same_cause)
        if problems:
            raise RejectedError("\n".join(dict.fromkeys(problems)))
        explanation = replace(
            _account(findings, locations, ground),
            claims=tuple(claims),
            fixed_files=fix,
            pull_requests=opinions,
        )
        if objection := explanation.objection:
            candidates = tuple(replace(one, objection=objection) for one in candidates)
        return Investigation(
            candidates=candidates,
            tried=tuple(findings.not_tested),
            questions=tuple(findings.questions),
            explanation=explanation,
        )

    def _candidate(self, findings: Submission, given: SubmittedTest) -> Candidate:
        entry = self._notebook.entries.get(given.run)
        if not (entry and entry.request and entry.run) or entry.release or entry.fix:
            raise RejectedError(f"Run {given.run} is not a `run_test` at the base.")
        files = entry.request.files
        built_in = next((c for c in self._earlier.candidates if c.files == files), None)
        return Candidate(
            path=entry.request.path,
            files=files,
            only=tuple(entry.request.only),
            checks=tuple(map(self._check, given.misbehaviours)),
            control=built_in.control if built_in else given.control,
            control_file=built_in.control_file if built_in else {},
            expected=given.expected,
            faithful=findings.conclusion == "not_reproduced" and not given.departures,
            untested=tuple(given.not_covered),
            intermittent=given.intermittent,
            inputs_from_issue=bool(built_in and built_in.inputs_from_issue),
            warnings=built_in.warnings if built_in else _warnings(files),
            caveats=tuple(given.departures),
        )

    def _check(self, given: Misbehaviour) -> Check:
        symptom = Symptom(given.error.rpartition(".")[2], given.message)
        # The built-in investigator has recorded the report's own call, and so any misuse in it.
        known = (check for one in self._earlier.candidates for check in one.checks)
        calls = next((check.calls for check in known if check.symptom.kind == symptom.kind), ())
        return Check(given.claim, given.test, symptom, actual=given.actual or None, calls=calls)

    def _faults(
        self,
        findings: Submission,
        given: SubmittedTest,
        candidate: Candidate,
        locations: list[Location],
    ) -> Iterator[str]:
        run = self._notebook.entries[given.run].run
        assert run
        for one in given.misbehaviours:
            if not self._issue.says(one.quote):
                yield f"The issue does not say `{one.quote}`. Quote it exactly."
        subjects = {place.symbol.rpartition(".")[2] for place in locations[:1] if place.symbol}
        is_own = all(one.files != candidate.files for one in self._earlier.candidates)
        wants_failure = findings.conclusion in ("reproduced", "as_described", "intended")
        follows_code = not wants_failure or findings.fix_run is not None
        seen = []
        for check in candidate.checks:
            seen.append(
                observed := observe(candidate, check, [run], outcome_follows_code=follows_code)
            )
            if isinstance(observed, Unclear):
                yield f"`{check.test}` does not count, because {observed.reason}."
            if is_own and candidate.files and (case := run.case(check.test)):
                yield from objections(candidate, check, case, self._issue, subjects)
        if (
            wants_failure
            and not candidate.intermittent
            and all(isinstance(s, Absent | Refused) for s in seen)
        ):
            yield "No test failed with its `error` and `message`, so that run reproduces nothing."
        if not wants_failure and any(isinstance(one, Shown) for one in seen):
            yield f"A test fails at the base, which contradicts `{findings.conclusion}`."
        yield from _about_the_other_tests(candidate, run, is_own=is_own)

    def _same_test(self, candidate: Candidate, entry: NotebookEntry) -> bool:
        request = entry.request
        return bool(request and request.path == candidate.path and request.files == candidate.files)

    def _release_that_fails(self, candidate: Candidate) -> str:
        for entry in self._notebook.entries.values():
            if entry.release and entry.run and self._same_test(candidate, entry):
                seen = (
                    observe(candidate, c, [entry.run], elsewhere=True) for c in candidate.checks
                )
                if all(isinstance(one, Shown) for one in seen):
                    return entry.release
        raise RejectedError(
            "`already_fixed` needs a run of this same test file at an earlier release, in which "
            "each test fails with the `error` and `message` that you gave, and the control passes."
        )

    def _fix(self, findings: Submission, candidate: Candidate) -> Mapping[str, str]:
        if findings.fix_run is None or findings.conclusion not in ("reproduced", "as_described"):
            return {}
        entry = self._notebook.entries.get(findings.fix_run)
        if not (entry and entry.fix):
            raise RejectedError(f"Run {findings.fix_run} is not a `try_fix`. Leave `fix_run` out.")
        if self._same_test(candidate, entry) and not passes(candidate, entry.run):
            raise RejectedError(f"Run {findings.fix_run} did not turn the test green.")
        return entry.fix  # The verifier runs it again, against the final test.


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except RejectedError as error:
        problems.append(str(error))


def _omissions(findings: Submission) -> Iterator[str]:
    given, conclusion = findings.reproduction, findings.conclusion
    if not given and conclusion not in ("intended", "inconclusive"):
        yield f"`{conclusion}` needs a `reproduction` that you have run."
    if conclusion == "intended" and not (findings.locations and findings.cause):
        yield "`intended` needs `locations` that show it, and a `cause`."
    if given and given.same_cause and (conclusion == "not_reproduced" or not findings.locations):
        yield "`same_cause` needs a cause, with `locations`. Without one, use `not_covered`."


def _about_the_other_tests(candidate: Candidate, run: TestRun, *, is_own: bool) -> Iterator[str]:
    tests = {check.test for check in candidate.checks}
    for case in run.cases:
        if case.failure and case.name not in {candidate.control, *tests}:
            yield f"`{case.name}` fails too, and is tied to no claim. Name it, or leave it out."
    control = run.case(candidate.control or "")
    if control and control.name in tests:
        yield "The control has to be a test of its own."
    elif control and is_own and candidate.files and not asserts(candidate, control.name):
        yield f"The control, `{control.name}`, asserts nothing. Assert its result."


def _put_down_to(symptom: str, cause: list[Location]) -> Claim:
    evidence = "No test shows this symptom. In the model's reading it has the same cause."
    return Claim(text=symptom, status="unverified", evidence=evidence, locations=cause[:1])


def _account(findings: Submission, locations: list[Location], ground: Ground | None) -> Explanation:
    summary, cause, objection = findings.summary, findings.cause, None
    if findings.conclusion == "intended":
        objection = Statement(text=f"As the model reads it: {cause}", location=locations[0])
    elif findings.conclusion in ("reproduced", "as_described") and locations:
        # What does not fit on the first screen is read with the root cause.
        assert findings.reproduction
        beside = [ground.text if ground else "", *findings.reproduction.departures]
        summary, rest = split_summary(summary, beside)
        cause = f"{rest}\n\n{cause}".strip()
    return Explanation(
        summary=summary,
        verdicts=_VERDICTS[findings.conclusion],
        objection=objection,
        cause=cause,
        locations=tuple(locations),
        fix=findings.fix,
        needs_decision=findings.fix_needs_decision,
    )


def _warnings(files: Mapping[str, str]) -> tuple[str, ...]:
    if not files:
        return ()
    used = sorted({match[1] for text in files.values() for match in _REACHES_OUT.finditer(text)})
    if not used:
        return (_READ_FIRST,)
    return (f"{_READ_FIRST} It uses {', '.join(f'`{name}`' for name in used)}.",)
