import pytest

from handlers.commands import has_triage_command


@pytest.mark.parametrize(
    "comment",
    [
        "/triage",
        "/TRIAGE",
        "  /triage  ",
        "/triage please",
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
    assert has_triage_command(comment)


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
    assert not has_triage_command(comment)
