import pytest

from bot.github.marker import is_marked, marked_verdict, marker
from report_formats.model import Verdict


def test_the_format_of_comments_that_are_already_posted():
    assert marker(Verdict.ALREADY_FIXED) == "<!-- verdict:report v=1 verdict=already_fixed -->"
    assert marker(None) == "<!-- verdict:report v=1 verdict=none -->"


@pytest.mark.parametrize("verdict", [*Verdict, None])
def test_a_marker_is_read_back(verdict):
    body = f"{marker(verdict)}\r\n\r\nText"
    assert (is_marked(body), marked_verdict(body)) == (True, verdict)


def test_a_later_releases_marker_is_still_ours():
    assert marked_verdict("<!-- verdict:report v=2 run=5 verdict=reproduced -->") == "reproduced"
    unknown = "<!-- verdict:report v=2 verdict=haunted -->"
    assert (is_marked(unknown), marked_verdict(unknown)) == (True, None)


@pytest.mark.parametrize("body", [None, "", f"> {marker(None)}", f"Text\n{marker(None)}"])
def test_a_marker_counts_only_at_the_very_start(body):
    assert not is_marked(body)
