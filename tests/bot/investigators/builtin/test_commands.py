import pytest

from bot.investigators.builtin.commands import Invocation, read_commands
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot


def commands(session):
    reading = read(IssueSnapshot(title="A bug", body=f"```console\n{session}\n```"))
    return [quoted.invocation for quoted in read_commands(reading, {"shop"})]


@pytest.mark.parametrize(
    ("session", "command"),
    [
        (
            "shop add 'green tea' --to=“my list”",
            Invocation("shop", ("add", "green tea", "--to=my list")),
        ),
        ("$ python -m shop add \\\n  tea", Invocation("shop", ("add", "tea"))),
        ("$ printf 'a\\nb' | shop -", Invocation("shop", ("-",), "a\nb")),
        ("$ cat a.txt\ntea\n$ shop < a.txt", Invocation("shop", (), "tea\n", {"a.txt": "tea\n"})),
        ("$ cat > a.txt <<EOF\ntea\nEOF\n$ shop", Invocation("shop", files={"a.txt": "tea\n"})),
        ("$ echo tea > ../a.txt\n$ shop", Invocation("shop")),
    ],
)
def test_a_call_becomes_an_argument_list(session, command):
    assert commands(session) == [command]


def test_what_stands_below_a_command_may_have_been_typed_into_it():
    assert commands("$ ./bin/shop\ntea\n1") == [Invocation("shop"), Invocation("shop", (), "tea\n")]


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
