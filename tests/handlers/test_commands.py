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
    assert find_command(comment).action is Action.RUN


@pytest.mark.parametrize(
    "comment",
    ["/triage fix", "/Triage  FIX.", "Yes.\r\n/triage\tfix \r\nThanks.", "/triage fix\n/triage"],
)
def test_a_fix_is_asked_for(comment):
    assert find_command(comment).action is Action.FIX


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


@pytest.mark.parametrize(
    ("comment", "found"),
    [
        ("/triage CANCEL", (Action.CANCEL, "")),
        ("/triage help!", (Action.HELP, "")),
        ("/triage bisect", (Action.BISECT, "")),
        ("/triage  try `a * b` in *Parser*\nThanks.", (Action.RUN, "try `a * b` in *Parser*")),
        ("/triage help text is wrong", (Action.RUN, "help text is wrong")),
        ("/triage Wrong: the test is off.", (Action.WRONG, "the test is off.")),
        ("/triage intended", (Action.INTENDED, "")),
        ("/triage bug.", (Action.BUG, "")),
        ("/triage bug is in the parser", (Action.RUN, "bug is in the parser")),
        ("/triage wrongly parsed", (Action.RUN, "wrongly parsed")),
        ("/triage " + "x" * 5000, (Action.RUN, "x" * 1000)),
        ("/triage a\0b\ud800", (Action.RUN, "a\ufffdb")),
    ],
    ids=range(12),
)
def test_a_lone_word_is_an_action_and_anything_else_a_hint(comment, found):
    assert find_command(comment) == (*found, None)


@pytest.mark.parametrize(
    ("comment", "action", "number"),
    [
        ("/triage test", Action.TEST, None),
        ("/triage Test #12, please", Action.TEST, 12),
        ("/triage test 12", Action.TEST, 12),
        ("/triage test 12 items at once", Action.RUN, None),
        ("/triage test the parser", Action.RUN, None),
    ],
)
def test_a_pull_request_is_named_by_its_number(comment, action, number):
    found = find_command(comment)
    assert (found.action, found.number) == (action, number)


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("test please", (Action.TEST, "", None)),
        ("please test this PR again, thanks!", (Action.TEST, "", None)),
        ("test PR #12", (Action.TEST, "", 12)),
        ("test against pr 12", (Action.TEST, "", 12)),
        ("test#12", (Action.TEST, "", 12)),
        ("test 12.", (Action.TEST, "", 12)),
        ("test Acme/shop#12", (Action.TEST, "", 12)),
        ("test https://github.example/acme/shop/pull/12/files", (Action.TEST, "", 12)),
        ("test https://github.example/acme/other/pull/12", (Action.TEST, "", None)),
        ("test the example from #12", (Action.RUN, "test the example from #12", None)),
        ("test.py has the example", (Action.RUN, "test.py has the example", None)),
        ("cancel that, please", (Action.CANCEL, "", None)),
        ("bug - the docs promise it", (Action.BUG, "the docs promise it", None)),
        ("bug-prone parser", (Action.RUN, "bug-prone parser", None)),
        ("intended — see the docs", (Action.INTENDED, "see the docs", None)),
        ("wrong; the test is off", (Action.WRONG, "the test is off", None)),
        ("fix: merged", (Action.RUN, "fix: merged", None)),
        ("help?", (Action.HELP, "", None)),
        ("again", (Action.RUN, "", None)),
    ],
)
def test_a_command_as_people_type_it(line, found):
    assert find_command(f"/triage {line}", "acme/shop") == found
