"""The ground that an earlier release did as expected, with no sign that the change was meant."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bot.search.locations import locate, source_lines
from bot.triage.context import TriageContext
from bot.triage.history.past import at_release, growing_steps
from bot.triage.history.releases import Release
from bot.verify.candidate import Check
from bot.verify.evidence import Evidence, Standing
from bot.verify.observation import Absent, Shown, observe
from bot.verify.trials import run_at
from bot.verify.verdict import decide
from bot.workspace.layout import is_test
from report_formats.model import Ground, Statement, Verdict

_MAX_RELEASES = 4  # Each may be an installation of its own.
_PROSE = re.compile(r"(?i)\.(?:md|rst|txt|adoc)$|(?:^|/)(?:changes|changelog|history|news)$")
_COMMENT = re.compile(r"\s*(?:#|//|/?\*|\"\"\"|''')")
_BREAKING = re.compile(r"(?i)^\w+(?:\(.*\))?!:|\bbreaking\b|incompatible")
_KEEPS_BEHAVIOUR = re.compile(
    r"(?i)\b(?:refactor|simplif|speed|fast|perf|optimi|clean|tid[yi]|typ(?:o|ing)|lint|rewr|inlin)"
)
_TEST_WORDS = re.compile(r"assert\w*|expect|to[A-Z]\w*|\w*[eE]qual|test\w*|it|describe|list|print")


def with_regression(context: TriageContext, evidence: Evidence) -> Evidence:
    """For a behaviour with no ground and no objection, look for a release that did as expected."""
    decision, candidate = decide(evidence), evidence.candidate
    check, standing = decision.findings[0].check, decision.findings[0].standing
    assert decision.shown
    failure = decision.shown.failures[0]
    # To pass a test that only rules one value out is not to do as expected. A new check is meant.
    says_what = failure.kind != "AssertionError" or check.expected or check.reference
    is_open = decision.verdict is Verdict.AS_DESCRIBED and not standing.objection
    if not (is_open and says_what) or failure.origin == "refusal" or candidate.intermittent:
        return evidence
    failing: Release | None = None
    for release in growing_steps(context.past.ancestors)[:_MAX_RELEASES]:
        context.stages.begin("Searching history")
        runs = run_at(context.installed.at(release.commit), candidate)
        trial = replace(at_release(release), runs=runs)
        evidence = replace(evidence, earlier=(*evidence.earlier, trial))
        seen = observe(candidate, check, runs, elsewhere=True)
        if isinstance(seen, Absent):
            sign = next(_signs(context, evidence, check, release, failing), None)
            text = (
                f"The test passes at {trial.name}, and nothing in the changelog, documentation, "
                "tests or commit messages since then says that the change was meant."
            )
            found = (
                Standing(context=sign) if sign else Standing(Ground(kind="regression", text=text))
            )
            return replace(evidence, standings={**evidence.standings, check.test: found})
        if not isinstance(seen, Shown):
            break
        failing = release
    return evidence


def _signs(
    context: TriageContext, evidence: Evidence, check: Check, good: Release, bad: Release | None
) -> Iterator[Statement]:
    """Whatever suggests that someone chose to change this behaviour after `good`."""
    mirror, base = context.past.mirror, context.base
    lead = f"The test passes at release `{good.name}`, but the change may be meant"
    test = evidence.candidate.files.get(evidence.candidate.path, "")
    called = [call.name.rpartition(".")[2] for call in check.calls] or re.findall(r"(\w+)\(", test)
    # A changelog speaks of "slugs" and "rounding" where the code has `slug` and `round_price`.
    words = (
        re.findall(r"[A-Z]?[a-z]{3,}", n) or [n] for n in called if not _TEST_WORDS.fullmatch(n)
    )
    stems = {re.escape(word.lower().removesuffix("s")) for parts in words for word in parts}
    named = re.compile(rf"(?<![a-z])(?:{'|'.join(stems) or '(?!)'})", re.IGNORECASE)
    old = mirror.tree(good.commit)
    changed = base.differences(old)
    before = old.read_many(changed)
    for path, text in base.read_many(changed).items():
        known = set(source_lines(before.get(path, "")))
        for number, line in enumerate(source_lines(text), start=1):
            is_prose = _PROSE.search(path)
            says_so = named.search(line) and (is_prose or _COMMENT.match(line) or is_test(path))
            if line not in known and (says_so or (is_prose and _BREAKING.search(line))):
                place = locate(base, path, number, number, "")
                yield Statement(text=f"{lead}: “{line.strip()[:200]}”", location=place)
    yield from _new_documentation(evidence, check, before, lead)
    for commit in mirror.mainline(bad.commit if bad else base.commit, after=good.commit):
        is_about_it = named.search(commit.subject) and not _KEEPS_BEHAVIOUR.search(commit.subject)
        if is_about_it or _BREAKING.search(commit.subject):
            yield Statement(text=f"{lead}: commit `{commit.sha[:7]}` says “{commit.subject}”")
    newest = bad or context.past.base_release
    if newest and newest.version.major != good.version.major:
        yield Statement(text=f"{lead}: `{newest.name}` is a new major version.")


def _new_documentation(
    evidence: Evidence, check: Check, before: dict[str, str], lead: str
) -> Iterator[Statement]:
    said = evidence.standings[check.test].context
    if said and (place := said.location) and place.path in before:
        lines = (line.strip() for line in place.excerpt.split("\n"))
        if not all(line in before[place.path] for line in lines):
            yield Statement(
                text=f"{lead}, as the documentation is new. {said.text}", location=place
            )
