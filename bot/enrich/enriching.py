"""Adds ratings and related issues to the pipeline's report."""

from typing import TYPE_CHECKING

from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.enrich import rubric
from bot.enrich.areas import Paths, area_labels, by_cause, by_template
from bot.enrich.findings import Classification, model_says
from bot.enrich.label_names import meaning
from bot.enrich.type_rules import IN_DOUBT
from bot.issue.reading import read, visible_text
from bot.issue.snapshot import IssueSnapshot
from report_formats.model import Cost, Rating, RelatedIssue, Report, Verdict

if TYPE_CHECKING:
    from sqlalchemy import Engine

_AREAS = 2


def enrich(
    report: Report,
    issue: IssueSnapshot,
    found: Classification,
    settings: Settings,
    engine: "Engine | None" = None,
    areas: Paths | None = None,
) -> Report:
    """Blocking, and safe to repeat. `areas` maps a label to its paths, as in verdict.yml."""
    issue, paths = found.background.as_people_left(issue), areas or {}
    reading, labels = read(issue), area_labels(found.background.labels, paths)
    is_first_time = not report.type_reason
    report = report.model_copy(update={"related": _related(report, issue, found, engine)})
    priority = _labelled(issue, "priority", found) or rubric.priority(report, reading)
    effort = _labelled(issue, "effort", found) or rubric.effort(report, reading)
    places = _areas(report, issue, labels, paths)
    if labels and not places and engine and found.background.repository_id is not None:
        from bot.enrich.lessons import learned_areas

        places = learned_areas(engine, found.background.repository_id, issue, labels)

    asked = found.consultation
    is_open = priority is None and report.issue_type != "question"
    if settings.model and is_open and is_first_time and asked is None:
        from bot.enrich.consulting import consult

        asked = consult(reading, labels, settings)
    if asked and (view := asked.opinion):
        if report.issue_type != "question":
            priority = priority or _viewed(view.priority, view.priority_reason)
            effort = effort or _viewed(view.effort, view.effort_reason)
        named = [(name, why) for name, why in view.areas.items() if name in labels]
        places = places or [Rating(value=name, reason=model_says(why)) for name, why in named]
    if asked and is_first_time:
        report = _charged(report, asked.cost, settings)

    confirmed = report.verdict and report.verdict.confirms_bug and found.reason == IN_DOUBT
    update = {
        "type_reason": "A test shows the misbehaviour." if confirmed else found.reason,
        "next_step": _next_step(report),
        "priority": priority or report.priority,
        "effort": effort or report.effort,
        "areas": places[:_AREAS] or report.areas,
    }
    return Scrubber.for_settings(settings).report(report.model_copy(update=update))


def _next_step(report: Report) -> str:
    twins = (it for it in report.related if it.kind == "duplicate" and it.state == "open")
    if (twin := next(twins, None)) is None:
        return report.next_step
    lead = f"Compare with issue {twin.number}, which is open and has the same failure. "
    return (lead + report.next_step.removeprefix(lead)).strip()


def _labelled(issue: IssueSnapshot, group: str, found: Classification) -> Rating | None:
    for label in issue.labels:
        its_group, _, level = (meaning(label, found.background.names) or "").partition("_")
        if its_group == group:
            return Rating(value=level.title(), reason=f"It is labelled `{label}`.")
    return None


def _viewed(value: str | None, reason: str) -> Rating | None:
    return Rating(value=value, reason=model_says(reason)) if value else None


def _areas(report: Report, issue: IssueSnapshot, labels: list[str], paths: Paths) -> list[Rating]:
    """An area that was chosen by the cause would give that cause away."""
    return (
        [Rating(value=name, reason="It has this label.") for name in issue.labels if name in labels]
        or (
            []
            if report.is_sensitive(private=issue.private)
            else list(by_cause(report, labels, paths))
        )
        or list(by_template(visible_text(issue.body), labels))
    )


def _charged(report: Report, extra: Cost, settings: Settings) -> Report:
    cost = report.appendix.cost
    counts = ("model_requests", "input_tokens", "cached_tokens", "output_tokens")
    sums = {name: getattr(cost, name) + getattr(extra, name) for name in counts}
    if extra.usd is not None:
        sums["usd"] = round((cost.usd or 0) + extra.usd, 6)
        sums["price_assumed"] = cost.price_assumed or extra.price_assumed
    update = {"cost": cost.model_copy(update=sums), "model": settings.model}
    return report.model_copy(update={"appendix": report.appendix.model_copy(update=update)})


def _related(
    report: Report, issue: IssueSnapshot, found: Classification, engine: "Engine | None"
) -> list[RelatedIssue]:
    if engine is None or found.background.repository_id is None or issue.number is None:
        return []
    # A run on files has no use for the database's libraries.
    from bot.enrich.related.failures import observed_failure
    from bot.enrich.related.finding import describe, matches
    from bot.store.issues import IssueIndex

    index = IssueIndex(engine, found.background.repository_id)
    is_withheld = report.is_sensitive(private=issue.private)
    observed = None if is_withheld else observed_failure(report)
    if observed or is_withheld:
        index.observe(issue.number, observed)
    is_fixed = report.verdict is Verdict.ALREADY_FIXED
    return [describe(match, issue, is_fixed=is_fixed) for match in matches(index, issue, observed)]
