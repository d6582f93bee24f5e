"""The parts of a report below its first screen. A part with no blocks is left out."""

import shlex
from collections import Counter
from pathlib import PurePosixPath

from report_formats.document import (
    Block,
    Callout,
    Code,
    Inline,
    Line,
    Paragraph,
    Part,
    Strong,
    Table,
    bullets,
    code,
    joined,
    lines_of,
    link,
    listing,
    paragraphs,
    printable,
    words,
)
from report_formats.model import Change, Claim, Cost, Location, Report, Run, Statement

_INPUTS_FROM_ISSUE = (
    "Verdict wrote this test, but its inputs came from the issue. Read it before you run it."
)
_INEXACT_FILE = "This file holds control characters that can't be shown. `report.json` has them."
_REPEAT = "The second run is a repeat by the same program, not an independent review."
_TRUST = (
    "The issue, its comments and linked pull requests were treated as untrusted. No command, "
    "script, patch or branch from them was run, and none of their links was opened. Verdict runs "
    "only its own test and the repository's base commit, history and tags, in a sandbox."
)
_ASKED_FOR = " The one exception is the tested change, which whoever started this run asked for."
_LANGUAGES = {
    **dict.fromkeys([".py", ".pyi"], "python"),
    **dict.fromkeys([".js", ".cjs", ".mjs"], "javascript"),
    **dict.fromkeys([".ts", ".cts", ".mts"], "typescript"),
    ".rs": "rust",
    **{f".{name}": name for name in ("go", "jsx", "tsx", "json", "toml", "yaml", "sql")},
}


def claims(report: Report) -> Part:
    counts = Counter(claim.status for claim in report.claims)
    rows: list[list[Line]] = [
        [words(it.text), [Strong(it.status.capitalize(), it.status)], _evidence(report, it)]
        for it in report.claims
    ]
    gist = ", ".join(f"{count} {status}" for status, count in counts.items())
    return Part("Claims", [gist], [Table(["Claim", "Finding", "Evidence"], rows)] if rows else [])


def _evidence(report: Report, claim: Claim) -> Line:
    places = joined([_place(report, location) for location in claim.locations], ", ")
    return joined([words(claim.evidence), ["See ", *places, "."] if places else []], " ")


def statement(report: Report, said: Statement | None, label: str) -> list[Block]:
    if not said:
        return []
    place = said.location
    source: Line = ["(", link(_lines(place), report.permalink(place)), ")"] if place else []
    return [Paragraph(joined([[Strong(label)], words(said.text), source], " "))]


def tried(report: Report) -> Part:
    blocks = bullets(lines_of(report.tried))
    for excerpt in report.excerpts:
        blocks += [*paragraphs(excerpt.caption), *listing(excerpt.text)]
    return Part("What was tried", [], blocks)


def reproduction(report: Report) -> Part | None:
    if not (test := report.reproduction):
        return None
    blocks: list[Block] = []
    if warnings := lines_of(test.warnings):
        blocks.append(Callout([[Strong("Warning:"), " ", *line] for line in warnings]))
    if test.inputs_from_issue:
        blocks += paragraphs(_INPUTS_FROM_ISSUE)
    blocks += _checkout(report, test.setup)
    for path, text in test.files.items():
        blocks += _test_file(path, text)
    blocks += [*paragraphs("Run:"), *listing(shlex.join(test.command), "sh")]
    blocks += paragraphs(test.expected, "Expected:")
    if output := listing(test.actual):
        blocks += [Paragraph([Strong("Actual:")]), *output]
    return Part("Reproduction", [code(path) for path in list(test.files)[:1]], blocks)


def _checkout(report: Report, setup: list[str]) -> list[Block]:
    commands = [shlex.join(["git", "checkout", "--detach", report.base.commit]), *setup]
    lead = "In a clean clone, install the base commit:"
    if url := report.issue.repository_url:
        commands[:0] = [shlex.join(["git", "clone", url, "verdict-repro"]), "cd verdict-repro"]
        lead = "Install the base commit:"
    return [*paragraphs(lead), *listing("\n".join(commands), "sh")]


def _test_file(path: str, text: str) -> list[Block]:
    if not (content := listing(text, _language(path))):
        return [Paragraph(["Create ", code(path), ", empty."])]
    note = paragraphs(_INEXACT_FILE) if printable(text) != text else []
    return [Paragraph(["Save this as ", code(path), ":"]), *content, *note]


def root_cause(report: Report) -> Part | None:
    if not (cause := report.root_cause):
        return None
    blocks = paragraphs(cause.explanation)
    for location in cause.locations:
        blocks.append(Paragraph(joined([_place(report, location), words(location.reason)], ": ")))
        blocks += listing(location.excerpt, _language(location.path), location.start_line)
    if cause.confidence == "undetermined":
        return Part("Root cause", ["undetermined"], blocks)
    best: Line = [_lines(location) for location in cause.locations[:1]]
    return Part("Root cause", joined([best, [f"{cause.confidence} confidence"]], ", "), blocks)


def _lines(location: Location) -> Code:
    start, end = location.start_line, location.end_line
    return code(f"{location.path}:{start}" + (f"-{end}" if end != start else ""))


def _place(report: Report, location: Location) -> Line:
    place: Line = [link(_lines(location), report.permalink(location))]
    if location.symbol:
        place += [" in ", code(location.symbol)]
    if location.commit and location.commit != report.base.commit:
        place += [" at ", commit_link(report, location.commit)]
    return place


def _language(path: str) -> str:
    return _LANGUAGES.get(PurePosixPath(path).suffix, "text")


def history(report: Report) -> Part:
    known = {"introduced by": report.introduced_by, "fixed by": report.fixed_by}
    changes = {role: change for role, change in known.items() if change}
    gist: list[Line] = [[f"{role} ", _short(it.commit)] for role, it in changes.items()]
    blocks: list[Block] = [
        Paragraph([Strong(role.capitalize()), " ", *_change(report, change)])
        for role, change in changes.items()
    ]
    return Part("History", joined(gist, ", "), blocks + bullets(lines_of(report.history)))


def _change(report: Report, change: Change) -> Line:
    line: Line = [commit_link(report, change.commit)]
    if number := change.pull_request:
        line += [" in ", link(f"#{number}", _page(report, f"pull/{number}"))]
    if change.first_release:
        line += [", first released in ", code(change.first_release)]
    return joined([line, words(change.subject.removesuffix(f"(#{number})"))], ": ")


def commit_link(report: Report, commit: str) -> Inline:
    return link(_short(commit), _page(report, f"commit/{commit}"))


def _short(commit: str) -> Code:
    return code(commit[:7])


def _page(report: Report, path: str) -> str | None:
    return f"{url}/{path}" if (url := report.issue.repository_url) else None


def proposed_fix(report: Report) -> Part | None:
    if not (fix := report.proposed_fix):
        return None
    blocks = paragraphs(fix.text)
    if patch := listing(fix.patch, "diff"):
        blocks += [*paragraphs("With this patch, the test passed:"), *patch]
    return Part("Proposed fix", ["with a patch that passes the test"] if patch else [], blocks)


def draft(report: Report) -> list[Block]:
    """The draft pull request, or why there is none."""
    if not (fix := report.proposed_fix):
        return []
    blocks: list[Block] = []
    if fix.pull_request_url:
        opened = link("a draft pull request", fix.pull_request_url)
        blocks.append(Paragraph(["The fix is in ", opened, "."]))
    return [*blocks, *paragraphs(fix.decision)]


def pull_requests(report: Report) -> Part:
    blocks: list[Block] = []
    for it in report.pull_requests:
        blocks.append(Paragraph(reference(it.number, it.url, it.title, it.state)))
        blocks += bullets(lines_of(it.findings))
        if it.recommendation:
            blocks += paragraphs(f"{it.recommendation}.", "The model's recommendation:")
    counts = Counter(it.state for it in report.pull_requests)
    gist = ", ".join(f"{count} {state}" for state, count in counts.items())
    return Part("Pull requests", [gist], blocks)


def reference(number: int, url: str, title: str, state: str) -> Line:
    return [link(f"#{number}", url), " ", *words(title), f" ({state})"]


def verification(report: Report) -> Part | None:
    if not report.verification:
        return None
    runs = report.verification.runs
    blocks = paragraphs(report.verification.summary)
    if runs:
        rows = [_run(report, run) for run in runs]
        blocks.append(Table(["Run", "Commit", "Result", "Time"], rows))
    if len(runs) > 1:
        blocks += paragraphs(_REPEAT)
    return Part("Verification", [_count(len(runs), "run")] if runs else [], blocks)


def _run(report: Report, run: Run) -> list[Line]:
    result = joined([words(run.result), [code(run.failure)] if run.failure else []], ": ")
    name: Line = [link(it, run.log) if isinstance(it, str | Code) else it for it in words(run.name)]
    return [name, [commit_link(report, run.commit)], result, [_time(run.seconds)]]


def environment(report: Report) -> Part | None:
    if not (used := report.environment):
        return None
    lines = [joined(lines_of([used.system, used.runtime, used.test_runner, used.sandbox]), ", ")]
    if used.lockfile:
        lines.append(["Dependencies as locked in ", code(used.lockfile)])
    if versions := [f"{name} {version}" for name, version in used.dependencies.items()]:
        lines.append(["Dependencies: ", *joined([[code(it)] for it in versions], ", ")])
    return Part("Environment", words(used.runtime), bullets([*lines, *lines_of(used.notes)]))


def appendix(report: Report) -> Part:
    issue = report.issue
    title: Line = [f"#{issue.number} ", *words(issue.title)] if issue.number else words(issue.title)
    about: list[Line] = [
        ["Issue: ", *title],
        ["Base commit: ", code(report.base.commit)],
        *_cost(report.appendix.cost),
    ]
    not_seen = lines_of(report.appendix.not_seen)
    blocks = [
        *bullets(not_seen, "Not seen"),
        *bullets(about, "Record"),
        *paragraphs(_TRUST + (_ASKED_FOR if report.tested_change else ""), "Trust:"),
    ]
    if commands := listing("\n".join(report.appendix.commands), "sh"):
        blocks += [Paragraph([Strong("Commands run")]), *commands]
    gist: Line = [f"{_count(len(not_seen), 'thing')} not seen"] if not_seen else []
    return Part("Appendix", gist, blocks)


def _cost(cost: Cost) -> list[Line]:
    stages = ", ".join(
        f"{name.lower()} {_time(seconds)}"
        for name, seconds in cost.stage_seconds.items()
        if round(seconds, 1)
    )
    lines = [f"Time: {_time(cost.seconds)}" + (f" ({stages})" if stages else "")]
    if cost.model_requests:
        price = "price unknown" if cost.usd is None else f"{cost.usd:.2f} USD"
        price += " at an assumed price" if cost.price_assumed else ""
        lines.append(
            f"Model: {_count(cost.model_requests, 'request')}, {cost.input_tokens:,} tokens in "
            f"({cost.cached_tokens:,} cached), {cost.output_tokens:,} out, {price}"
        )
    return lines_of(lines)


def _time(seconds: float) -> str:
    return f"{seconds:.1f} s"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")
