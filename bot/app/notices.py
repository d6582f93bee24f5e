"""What Verdict says besides the report. Only `mistake` holds words from outside."""

from bot.config.options import ConfigError
from bot.store.usage import Scope
from report_formats import markdown
from report_formats.document import words
from report_formats.model import Report

AUTHOR_RERUNS = 3

HELP = f"""\
**Verdict** tries to reproduce a bug report with a test, and keeps its findings in this comment. \
Start a line of a new comment with `/triage`, `/triage <hint>`, `/triage bisect`, `/triage fix`, \
`/triage test #N`, `/triage wrong`, `/triage intended`, `/triage bug`, `/triage cancel` or \
`/triage help`.

<details>
<summary>What each does, and who may ask</summary>

| Command | Does | Who |
| --- | --- | --- |
| `/triage` | Runs again | Maintainers; the author, {AUTHOR_RERUNS} times |
| `/triage <hint>` | Runs again, and tells the model, if there is one, where to look | The same |
| `/triage bisect` | Also looks for the commit that brought the bug in | Maintainers |
| `/triage fix` | Also opens a draft pull request, if the fix is simple | Write access |
| `/triage test #N` | Runs this report's test on that pull request's code | Write access |
| `/triage wrong [reason]` | Withdraws the verdict, until a maintainer runs it again | Maintainers |
| `/triage intended [reason]` | Decides that the behaviour is meant | Maintainers |
| `/triage bug` | Decides that it is a bug | Maintainers |
| `/triage cancel` | Stops the runs on this issue | Maintainers; the author, for their own |
| `/triage help` | Shows this | Maintainers and the author |

</details>"""

FAILED = (
    "[!WARNING]\n"
    "Verdict could not finish its latest run. That says nothing about the issue. The cause is in "
    "the log of whoever runs the App; comment `/triage` to try again."
)
CANCELLED = "The run was cancelled. Comment `/triage` to start another."
RERUNS_USED = (
    "Verdict has run again as often as an issue's author may ask. A maintainer can still comment "
    "`/triage`."
)
HINT_UNUSED = "The hint was not used, because only a model reads one and this run had none."
EDITED = "The issue was edited after this run had read it. Comment `/triage` to run again."

NAME_A_PULL = "Say which pull request to test, as in `/triage test #12`, or comment on it."
PULLS_UNREADABLE = "Verdict can't test a pull request, because the App may not read pull requests."
ALREADY_MERGED = (
    "Nothing was run, because this pull request is merged. Comment `/triage` on the issue to test "
    "the default branch."
)
TESTS_CAPPED = (
    "Nothing was run, because this repository's daily limit on runs is reached. Comment "
    "`/triage test` after 00:00 UTC."
)
TEST_FAILED = (
    "[!WARNING]\n"
    "Verdict could not finish its latest test. That says nothing about the pull request. The cause "
    "is in the log of whoever runs the App; comment `/triage test` to try again."
)

_WHOSE: dict[Scope, str] = {"repository": "this repository's", "author": "the author's"}


def working(stage: str = "") -> str:
    now = f" Now: {stage.lower()}." if stage else ""
    return f"⏳ Verdict is working on this issue, and will update this comment.{now}"


def mistake(error: ConfigError) -> str:
    return f"[!WARNING]\nVerdict runs nothing for now. {markdown.line(words(str(error)))}"


def runs_capped(scope: Scope) -> str:
    sooner = ", or a maintainer can now" if scope == "author" else ""
    return (
        f"Verdict did not run, because {_WHOSE[scope]} daily limit on runs is reached. "
        f"Comment `/triage` after 00:00 UTC{sooner}."
    )


def spend_capped(scope: Scope) -> str:
    return (
        f"This run had no model, because {_WHOSE[scope]} daily limit on model spend is reached. "
        "It starts again at 00:00 UTC."
    )


def merged(report: Report) -> str:
    """For a merge that the stored test does not show to have changed anything."""
    found = "The stored test settled nothing"
    if report.verdict and report.verdict.shows_behaviour:
        found = "The bug still reproduces" if report.verdict.confirms_bug else "It still happens"
    return (
        f"A linked pull request was merged. {found} at `{report.base.commit[:7]}`, so the report "
        "below stands. Comment `/triage` for a new one."
    )


def no_such_pull(number: int) -> str:
    return f"Nothing was run, because this repository has no pull request `#{number}`."


def no_stored_test(issue: int | None) -> str:
    if issue:
        return (
            f"Nothing was run, because Verdict has no failing test for `#{issue}`. Comment "
            "`/triage` on that issue, and ask again once a test shows the bug."
        )
    return (
        "Nothing was run, because this pull request names no issue for which Verdict has a failing "
        "test. Name one, as in `/triage test #12`."
    )


def pushed_since(head: str) -> str:
    return (
        f"Nothing was run, because GitHub does not show that `{head[:7]}` was pushed before the "
        "command was given. Look at that commit, and comment `/triage test` again."
    )


def moved_on(head: str) -> str:
    return f"The pull request has since moved to `{head[:7]}`, which was not tested."


def failed_fix(report: Report, pull: int, issue: int) -> str:
    """For the issue and the pull request alike."""
    return (
        f"#{pull} was merged to fix #{issue}, but the bug **still reproduces** at "
        f"`{report.base.commit[:7]}`. The test is in Verdict's report on the issue."
    )
