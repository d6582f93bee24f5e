import pytest

from bot.investigators.builtin.commands import Command, read_commands
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot


def commands(session):
    reading = read(IssueSnapshot(title="A bug", body=f"```console\n{session}\n```"))
    return [quoted.command for quoted in read_commands(reading, {"shop"})]


@pytest.mark.parametrize(
    ("session", "command"),
    [
        (
            "shop add 'green tea' --to=“my list”",
            Command("shop", ("add", "green tea", "--to=my list")),
        ),
        ("$ python -m shop add \\\n  tea", Command("shop", ("add", "tea"))),
        ("$ ./bin/shop\ntea\n^D\n1", Command("shop", stdin="tea\n")),
        ("$ printf 'a\\nb' | shop -", Command("shop", ("-",), "a\nb")),
        ("$ cat a.txt\ntea\n$ shop < a.txt", Command("shop", (), "tea\n", {"a.txt": "tea\n"})),
        ("$ cat > a.txt <<EOF\ntea\nEOF\n$ shop", Command("shop", files={"a.txt": "tea\n"})),
        ("$ echo tea > ../a.txt\n$ shop", Command("shop")),
    ],
)
def test_a_call_becomes_an_argument_list(session, command):
    assert commands(session) == [command]


@pytest.mark.parametrize(
    "line",
    [
        "other add",
        "shop add; other",
        "shop add && other",
        "shop add | other",
        "other | shop add",
        "shop add $(other)",
        "shop add `other`",
        "shop add $HOME",
        "shop add /lists/tea",
        "shop add --out=~/notes",
        "shop add a/../../notes",
        "shop add https://example.invalid/list",
        "shop add 'tea",
    ],
)
def test_a_call_that_needs_a_shell_or_leaves_its_folder_is_left_out(line):
    assert commands(f"$ {line}") == []
