import pytest

from handlers.commands import find_command
from handlers.requests import Action


@pytest.mark.parametrize(
    "comment",
    [
        "/triage",
        "/TRIAGE",
        "  /triage  ",
        "/triage please",
        "/triage fixed",
        "/triage fix is merged, look again",
        "/triage fix `abc123` is merged",
        "/triage `fix`",
        "/triage\nfix",
        "> /triage fix\n\n/triage",
        "Thanks.\n/triage",
        "Thanks.\r\n/triage\r\nMore.",
        "Thanks.  \n/triage",
        "> quoted\n\n/triage",
        "```\ncode\n```\n/triage",
        "An odd ` backtick\n/triage",
        "- a list\n/triage",
    ],
)
def test_a_command_starts_a_line(comment):
    assert find_command(comment) is Action.RUN


@pytest.mark.parametrize(
    "comment",
    ["/triage fix", "/Triage  FIX.", "Yes.\r\n/triage\tfix \r\nThanks.", "/triage fix\n/triage"],
)
def test_a_fix_is_asked_for(comment):
    assert find_command(comment) is Action.FIX


@pytest.mark.parametrize(
    "comment",
    [
        "",
        "Please run /triage",
        "/triaged",
        "/triage-later",
        "/triage/docs",
        "\\/triage",
        "- /triage",
        "# /triage",
        "> /triage",
        "> > deep\n> /triage",
        "> a quote that runs on\n/triage",
        "`/triage`",
        "`a span\n/triage\nof lines`",
        "```\n/triage\n```",
        "~~~text\n/triage\n~~~",
        "````\n```\n/triage\n```\n````",
        "```\nnever closed\n/triage",
        "- item\n\n  ```\n  /triage\n  ```",
        "    /triage",
        "<!--\n/triage\n-->",
        "Text <!-- hidden\n/triage\n-->",
        "<pre>\n\n/triage\n</pre>",
    ],
)
def test_quotes_code_and_mere_mentions_are_no_command(comment):
    assert find_command(comment) is None
