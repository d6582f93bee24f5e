"""The parts of a report that place the issue in its tracker: ratings and related issues."""

from report_formats.document import Line, Part, Strong, bullets, code, joined, words
from report_formats.model import Rating, RelatedIssue, Report
from report_formats.sections import reference

TYPE_NAMES = {"bug": "Bug", "feature": "Feature request", "question": "Question"}
_RELATIONS = {"duplicate": "Likely duplicate of", "regression": "Possible regression of"}


def classification(report: Report) -> Part:
    kind = Rating(value=TYPE_NAMES[report.issue_type], reason=report.type_reason)
    ratings = {"Type": kind if kind.reason else None, "Priority": report.priority}
    ratings["Effort"] = report.effort
    lines = [_rating(name, words(it.value.capitalize()), it) for name, it in ratings.items() if it]
    lines += [_rating("Area", [code(area.value)], area) for area in report.areas]
    gist = words(f"{report.priority.value.lower()} priority") if report.priority else []
    return Part("Classification", gist, bullets(lines))


def _rating(name: str, value: Line, rating: Rating) -> Line:
    return [Strong(f"{name}:"), " ", *joined([value, words(rating.reason)], ". ")]


def related(report: Report) -> Part:
    gists = [
        f"{_RELATIONS[it.kind].lower()} #{it.number}"
        for it in report.related
        if it.kind in _RELATIONS
    ]
    gist = gists[0] if gists else f"{len(report.related)} found"
    return Part("Related issues", [gist], bullets([_relative(it) for it in report.related]))


def _relative(issue: RelatedIssue) -> Line:
    lead: Line = [Strong(_RELATIONS[issue.kind]), " "] if issue.kind in _RELATIONS else []
    named = reference(issue.number, issue.url, issue.title, issue.state)
    return [*lead, *joined([named, words(issue.reason)], ": ")]
