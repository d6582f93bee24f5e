import random

import pytest

from bot.issue import file as issue_file
from bot.support.errors import VerdictError

WESTERN = '`slug("café")` doesn’t work – it should give “cafe”.\n\nThanks, it’s 5 € to me.'
POLISH = """Funkcja zgłasza wyjątek, gdy wartość zawiera polskie znaki, na przykład żółć. Błąd
występuje również wtedy, gdy użytkownik wpisze własną nazwę pliku, która kończy się kropką."""


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "issue.md").write_bytes(content)
        issue = issue_file.read(tmp_path / "issue.md")
        return issue.title, issue.body

    return read


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_however_it_was_saved(read, encoding, newline):
    content = f"# Slugs break\n\n{WESTERN}\n".replace("\n", newline).encode(encoding)
    assert read(content) == ("Slugs break", WESTERN)


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("cp1252", 'slug("naïve") raises KeyError.'),
        ("cp1252", 'slug("mañana") raises KeyError.'),
        ("cp1252", "La fonction lève une exception dès que le paramètre est déjà là."),
        ("cp1252", "Die Größe wird für Umlaute falsch berechnet."),
        ("cp1250", POLISH),
        ("cp1251", "Функция выбрасывает исключение, если строка содержит русские буквы."),
        ("cp932", "文字列に日本語が含まれていると、この関数は例外を送出します。"),
        (
            "cp1252",
            "The call price('£5 at 20 °C') gives “x” – but it should give the text back.",
        ),
    ],
)
def test_another_encoding_is_read_and_named(read, encoding, body, caplog):
    assert read(f"# Crash\n\n{body}\n".encode(encoding)) == ("Crash", body)
    assert f"read as {encoding}" in caplog.text


def test_ascii_saved_as_utf16_is_not_taken_for_utf8(read):
    assert read("# Crash\n\nIt raises KeyError.".encode("utf-16-le")) == (
        "Crash",
        "It raises KeyError.",
    )


@pytest.mark.parametrize("body", ["Ã© Â£ â€™", "+AGE- and a pasted \0 in \x1b[31mred\x1b[0m"])
def test_valid_utf8_is_always_utf8(read, body):
    assert read(f"# Crash\n{body}".encode()) == ("Crash", body)


@pytest.mark.parametrize(
    ("text", "title", "body"),
    [
        ("\n\n#  Crash in C#  \n\n    f(1)\n", "Crash in C#", "    f(1)"),
        ("#41\n\nTotals are off\n\nOpen", "Totals are off", "#41\n\nTotals are off\n\nOpen"),
        ("\x1b[32m# Crash\x1b[0m\nf(1)", "Crash", "f(1)"),
        ("# Only a title", "Only a title", ""),
        ("f(1) raises\nKeyError", "f(1) raises", "f(1) raises\nKeyError"),
        ("### What happened\nf(1)", "What happened", "### What happened\nf(1)"),
        ("```python\n# set up\n```", "set up", "```python\n# set up\n```"),
    ],
)
def test_title_and_body(read, text, title, body):
    assert read(text.encode()) == (title, body)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (b"\xff\xfe", "is empty"),
        (bytes(500), "is not text"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\x08\x06\0\0\0\x1f\x15", "is not text"),
        (random.Random(1).randbytes(4000), "is not text"),
        (b"a" * 5_000_000, "is over 4 MiB"),
    ],
    ids=range(7),
)
def test_a_file_with_no_issue_is_a_clear_error(read, content, problem):
    with pytest.raises(VerdictError, match=f"issue.md {problem}"):
        read(content)


@pytest.mark.parametrize(("name", "reason"), [("no.md", "No such file"), ("", "Is a directory")])
def test_an_unreadable_file_is_a_clear_error(name, reason, tmp_path):
    with pytest.raises(VerdictError, match=f"Can't read the issue file .*: {reason}"):
        issue_file.read(tmp_path / name)
