"""The type of an issue, which decides whether it is investigated."""

from typing import TYPE_CHECKING, cast

from bot.config.settings import Settings
from bot.enrich.areas import area_labels
from bot.enrich.findings import Background, Classification, model_says
from bot.enrich.type_rules import (
    A_TYPE,
    IN_DOUBT,
    UNSURE,
    Basis,
    Typing,
    by_rules,
    may_show_failure,
    shows_failure,
)
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from report_formats.model import IssueType

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from bot.enrich.lessons import TypeLesson

_CLEAR_LEAD = 0.3  # Over the other type's score. A smaller one turns more real bugs away.
_OVERRULING_LEAD = 0.6  # Against a bug template, or a title that says that something goes wrong.


def classify_issue(
    issue: IssueSnapshot,
    settings: Settings,
    background: Background | None = None,
    engine: "Engine | None" = None,
) -> Classification:
    """Blocks while it learns from the repository's issues, or asks the model."""
    background = background or Background()
    issue = background.as_people_left(issue)
    # Only the title and the body tell the type. The author's comments can add a failure to them.
    reading = read(issue.model_copy(update={"comments": ()}))
    own = tuple(comment for comment in issue.comments if comment.role == "author")
    authors = read(issue.model_copy(update={"comments": own})) if own else reading
    has_error = shows_failure(authors)
    typing, asked = by_rules(issue, reading, background.names), None
    if has_error and typing.basis is Basis.WORDING:
        typing = UNSURE
    if typing.basis is not Basis.PERSON and engine and background.repository_id is not None:
        from bot.enrich.lessons import learned_type

        if lesson := learned_type(engine, background.repository_id, issue, background.names):
            may_fail = has_error or (typing.issue_type == "bug" and may_show_failure(authors))
            typing = _taught(typing, lesson, may_fail=may_fail)
    if settings.model and typing.basis >= Basis.WORDING and not has_error:
        from bot.enrich.consulting import consult

        asked = consult(reading, area_labels(background.labels, {}), settings)
        if (view := asked.opinion) and view.issue_type == "unsure":
            typing = typing if typing.issue_type == "bug" else UNSURE
        elif view and view.issue_type != "unsure":
            typing = Typing(view.issue_type, typing.basis, model_says(view.type_reason))
    return Classification(
        issue_type=typing.issue_type,
        reason=typing.reason if typing.is_sure else IN_DOUBT,
        background=background,
        consultation=asked,
    )


def _taught(ruled: Typing, lesson: "TypeLesson", *, may_fail: bool) -> Typing:
    """Weigh the rules against the repository's history, which alone turns no failure away."""
    scores = lesson.scores
    best = cast(IssueType, max(scores, key=lambda kind: scores[kind]))
    if ruled.issue_type != "bug" and (
        ruled.basis is Basis.TEMPLATE or ruled.issue_type not in scores
    ):
        return ruled
    if best == ruled.issue_type and ruled.is_sure:
        return ruled
    rival = max(score for kind, score in scores.items() if kind != best)
    lead = scores[best] - (rival if best == "bug" else scores["bug"])
    says_bug = best != "bug" == ruled.issue_type and ruled.basis is not Basis.DOUBT
    if lead < (_OVERRULING_LEAD if says_bug else _CLEAR_LEAD) or (may_fail and best != "bug"):
        return UNSURE
    reason = f"It reads like {A_TYPE[best]}, going by {lesson.examples} labelled issues here."
    return Typing(best, Basis.HISTORY, reason)
