"""A maintainer's commands, examples and expectations, as grounds."""

import pytest

from bot.issue.snapshot import Comment, IssueSnapshot
from bot.verify.grounds.maintainers import is_maintainers_example, maintainers_word, said_outright

REPORT = "`slug('A b')` returns `'a-b'` instead of `'a_b'`."
VAGUE = "Slugs come out wrong."


def issue(body, *said, own=False):
    comments = tuple(Comment(body=text, role="maintainer") for text in said)
    return IssueSnapshot(title="Slugs", body=body, comments=comments, author_is_maintainer=own)


@pytest.mark.parametrize(
    ("given", "ground"),
    [
        (issue(REPORT), None),
        (issue(REPORT, own=True), "A maintainer gave this example, and expects `'a_b'`."),
        (issue(VAGUE, REPORT), "A maintainer gave this example, and expects `'a_b'`."),
        (issue(REPORT, "`slug('A b')` should return `'a_b'`."), "A maintainer expects `'a_b'`."),
        (issue(REPORT, "`slug('A b')` should return `'a-b'`."), None),
        (issue(REPORT, "`slug('a_b')` should return `'a_b'`."), None),
        (issue(REPORT, "Maybe `slug('A b')` should return `'a_b'`?"), None),
        (issue(REPORT, f"> {REPORT}\n\nWhich version is that?"), None),
        (issue(VAGUE, REPORT, "It works as intended."), None),
        (issue(REPORT, "/triage bug", "By design."), "A maintainer decided that it is a bug."),
        (issue(REPORT, "/triage bug", "/triage intended"), None),
        (issue(REPORT, "/triage bug", "/triage wrong"), None),
    ],
)
def test_what_is_credited_to_a_maintainer(given, ground):
    word = maintainers_word(given)
    assert (word and word.ground and word.ground.text) == ground


def test_an_example_is_theirs_only_if_the_reporter_gave_none():
    example = "```python\nslug('A b')\n```"
    assert is_maintainers_example(issue(VAGUE, example))
    assert not is_maintainers_example(issue(REPORT, example))


@pytest.mark.parametrize(
    ("comment", "is_meant"),
    [
        ("Indeed, this is not working as intended.", False),
        ("Right, it no longer works as documented.", False),
        ("That wasn't on purpose.", False),
        ("Fixed on main, where it works as intended.", False),
        ("This is documented incorrectly.", False),
        ("It's not a regression, it works as intended.", True),
        ("We won't fix it, because this is by design.", True),
    ],
)
def test_a_denial_or_a_fix_does_not_call_the_behaviour_intended(comment, is_meant):
    word = said_outright(comment)
    assert bool(word and word.objection) is is_meant
