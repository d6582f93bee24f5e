"""Checks the model's findings against the notebook and the repository, and keeps what holds."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from bot.investigators.model.browsing import tidy
from bot.investigators.model.findings import (
    CodeCitation,
    GroundGiven,
    Misbehaviour,
    OtherClaim,
    PullRequestOpinion,
    Submission,
    SubmittedTest,
)
from bot.investigators.model.notebook import Notebook, NotebookEntry
from bot.investigators.model.quoting import IssueText, quotes
from bot.investigators.model.rejections import asserts, objections
from bot.investigators.protocol import Brief, Explanation, Investigation, Opinion
from bot.search.diffs import hunks
from bot.search.locations import locate, source_lines
from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.observation import Absent, Refused, Shown, Unclear, observe, passes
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
    r"\b(subprocess|child_process|os\.system|os\.popen|socket|(?<!\.)(eval|exec)(?=\()|rmtree|rmSync)\b"
)


class RejectedError(Exception):
    """The findings don't hold. The message goes back to the model."""


class SubmissionReview:
    def __init__(self, brief: Brief, notebook: Notebook, issue: IssueText) -> None:
        self._brief = brief
        self._notebook = notebook
        self._issue = issue
        self._earlier = brief.earlier or Investigation()

    def accept(self, findings: Submission) -> Investigation:
        """Raises `RejectedError`."""
        locations = tuple(map(self._locate, findings.locations))
        candidates = self._earlier.candidates
        fix: Mapping[str, str] = {}
        if findings.reproduction and findings.conclusion != "inconclusive":
            candidate = self._candidate(findings, findings.reproduction, locations)
            fix = self._fix(findings, candidate)
            candidates = (candidate, *(c for c in candidates if c.files != candidate.files))
        elif findings.conclusion not in ("intended", "inconclusive"):
            raise RejectedError(
                f"`{findings.conclusion}` needs a `reproduction` that you have run."
            )
        objection = None
        if findings.conclusion == "intended":
            if not (locations and findings.cause):
                raise RejectedError("`intended` needs `locations` that show it, and a `cause`.")
            text = f"As the model reads it: {findings.cause}"
            objection = Statement(text=text, location=locations[0])
            candidates = tuple(replace(one, objection=objection) for one in candidates)
        explanation = Explanation(
            summary=findings.summary,
            verdicts=_VERDICTS[findings.conclusion],
            objection=objection,
            claims=tuple(map(self._claim, findings.claims)),
            cause=findings.cause,
            locations=locations,
            fix=findings.fix,
            fixed_files=fix,
            needs_decision=findings.fix_needs_decision,
            pull_requests={one.number: self._opinion(one) for one in findings.pull_requests},
        )
        return Investigation(
            candidates=candidates,
            tried=tuple(findings.not_tested),
            questions=tuple(findings.questions),
            explanation=explanation,
        )

    def _locate(self, cited: CodeCitation) -> Location:
        tree, path = self._brief.bench.tree, tidy(cited.path)
        location = locate(tree, path, cited.start_line, cited.end_line, cited.reason)
        if location is None:
            raise RejectedError(
                f"`{cited.path}` lines {cited.start_line}-{cited.end_line} do not exist at the "
                "base commit. Cite tracked files, by the line numbers that `read` shows."
            )
        return location

    def _ground(self, given: GroundGiven | None) -> Ground:
        """A quotation is checked against the file. Anything else is the model's judgement."""
        if given is None:
            raise RejectedError(
                "`reproduced` needs a `ground`. If only the reporter says that it is wrong, the "
                "conclusion is `as_described`."
            )
        place = self._locate(given.lines) if given.lines else None
        if given.kind in ("crash", "judgement"):
            text = f"In the model's judgement: {given.reason}"
            return Ground(kind="model", text=text, location=place)
        lines = source_lines(self._brief.bench.tree.read(place.path) or "") if place else []
        if not (
            place and quotes(given.quote, "\n".join(lines[place.start_line - 1 : place.end_line]))
        ):
            raise RejectedError(f"A ground of `{given.kind}` needs `lines`, and a `quote` in them.")
        text = f"The project says: “{given.quote}” As the model reads that: {given.reason}"
        return Ground(kind=given.kind, text=text, location=place)

    def _opinion(self, given: PullRequestOpinion) -> Opinion:
        patches = {
            one.number: one.patch for one in self._brief.issue.pull_requests if one.state == "open"
        }
        if not patches.get(given.number):
            raise RejectedError(f"You were shown no diff of pull request {given.number}.")
        changed = hunks(patches[given.number])
        for remark in given.findings:
            if not any(remark.line in hunk.new for hunk in changed.get(remark.path, ())):
                raise RejectedError(f"`{remark.path}` line {remark.line} is not in that diff.")
        remarks = (f"`{one.path}` line {one.line}: {one.text}" for one in given.findings)
        return Opinion(given.recommendation, tuple(remarks))

    def _claim(self, claim: OtherClaim) -> Claim:
        entries = self._notebook.entries
        places = [*map(self._locate, claim.code)]
        sources = [f"run {n} ({entries[n].description})" for n in claim.runs if n in entries]
        sources += ["the code"] if places else []
        status, evidence = claim.status, claim.evidence
        if sources:
            evidence += f" This is the model's reading of {' and '.join(sources)}."
        elif status != "unverified":
            status, evidence = "unverified", "No recorded evidence."
        return Claim(text=claim.text, status=status, evidence=evidence, locations=places)

    def _candidate(
        self, findings: Submission, given: SubmittedTest, locations: tuple[Location, ...]
    ) -> Candidate:
        entry = self._notebook.entries.get(given.run)
        if not (entry and entry.request and entry.run) or entry.release or entry.fix:
            raise RejectedError(f"Run {given.run} is not a `run_test` at the base.")
        files = entry.request.files
        if files and entry.request.only:
            raise RejectedError("Your test file is published whole, so cite a run without `only`.")
        built_in = next((c for c in self._earlier.candidates if c.files == files), None)
        candidate = Candidate(
            path=entry.request.path,
            files=files,
            only=tuple(entry.request.only),
            checks=tuple(map(self._check, given.misbehaviours)),
            control=built_in.control if built_in else given.control,
            control_file=built_in.control_file if built_in else {},
            expected=given.expected,
            faithful=findings.conclusion == "not_reproduced" and not given.departures,
            ground=self._ground(findings.ground) if findings.conclusion == "reproduced" else None,
            untested=tuple(given.not_covered),
            intermittent=given.intermittent,
            inputs_from_issue=bool(built_in and built_in.inputs_from_issue),
            warnings=built_in.warnings if built_in else _warnings(files),
            caveats=tuple(given.departures),
        )
        problems = [
            f"The issue does not say `{one.quote}`. Quote it exactly."
            for one in given.misbehaviours
            if not self._issue.says(one.quote)
        ]
        subjects = {place.symbol.rpartition(".")[2] for place in locations[:1] if place.symbol}
        problems += self._faults(findings, candidate, entry, subjects, is_own=not built_in)
        if problems:
            raise RejectedError("\n".join(dict.fromkeys(problems)))
        if findings.conclusion == "already_fixed":
            return replace(candidate, failed_at=self._release_that_fails(candidate))
        return candidate

    def _check(self, given: Misbehaviour) -> Check:
        symptom = Symptom(given.error.rpartition(".")[2], given.message)
        # The built-in investigator has recorded the report's own call, and so any misuse in it.
        known = (check for one in self._earlier.candidates for check in one.checks)
        calls = next((check.calls for check in known if check.symptom.kind == symptom.kind), ())
        return Check(given.claim, given.test, symptom, actual=given.actual or None, calls=calls)

    def _faults(
        self,
        findings: Submission,
        candidate: Candidate,
        entry: NotebookEntry,
        subjects: set[str],
        *,
        is_own: bool,
    ) -> Iterator[str]:
        run = entry.run
        assert run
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
        named = {candidate.control, *(check.test for check in candidate.checks)}
        if stray := [c.name for c in run.cases if c.failure and c.name not in named]:
            yield f"`{stray[0]}` fails too, and is tied to no claim. Name it, or leave it out."
        control = run.case(candidate.control or "")
        if control and candidate.control in {check.test for check in candidate.checks}:
            yield "The control has to be a test of its own."
        elif control and is_own and candidate.files and not asserts(candidate, control.name):
            yield f"The control, `{control.name}`, asserts nothing. Assert its result."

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


def _warnings(files: Mapping[str, str]) -> tuple[str, ...]:
    if not files:
        return ()
    used = sorted({match[1] for text in files.values() for match in _REACHES_OUT.finditer(text)})
    if not used:
        return (_READ_FIRST,)
    return (f"{_READ_FIRST} It uses {', '.join(f'`{name}`' for name in used)}.",)
