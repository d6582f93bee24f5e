import pytest

from bot.issue.conditions import Conditions, read_conditions
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot

DECLARED = {"fast": ["orjson"], "pdf-export": ["reportlab", "Pillow"], "test": ["pytest"]}


def conditions(body, title="It breaks"):
    return read_conditions(read(IssueSnapshot(title=title, body=body)), DECLARED)


@pytest.mark.parametrize(
    ("body", "system", "blamed"),
    [
        ("### Operating system\n\nWindows 10", "Windows", False),
        ("| OS | macOS 14.2 |", "macOS", False),
        ("It only happens on Windows.", "Windows", True),
        ("Works on Linux and macOS, fails on Windows.", "Windows", True),
        ("It crashes on Windows and works on Linux.", "Windows", True),
        ("It is fine on macOS, but not when I run it under Linux.", "Linux", True),
        ('File "C:\\Users\\a\\app.py", line 3, in main', "Windows", False),
        ("- [ ] Windows\n- [x] Linux", "Linux", False),
        ("The sliding windows overlap.", None, False),
    ],
)
def test_the_system_is_read_and_whether_the_report_blames_it(body, system, blamed):
    found = conditions(body)
    assert (found.system, found.blames_system) == (system, blamed)


@pytest.mark.parametrize(
    ("body", "zone"),
    [
        ("```\nTZ=Asia/Kolkata node app.js\n```", "Asia/Kolkata"),
        ("### Time zone\n\nAustralia/Perth", "Australia/Perth"),
        ("We are based in Sao Paulo.", "America/Sao_Paulo"),
        ("My machine is on PST.", "America/Los_Angeles"),
        ("Local time is UTC+9.", "Etc/GMT-9"),
        ("```\nMon Mar 04 2024 00:00:00 GMT-0500\n```", "Etc/GMT+5"),
        ("```js\nconvert(date, { zone: 'Asia/Tokyo' })\n```", None),
        ("`Europe/Oslo`", "Europe/Oslo"),
        ("It's UTC.", "UTC"),
        ("It works with TZ=UTC.", None),
        ("Our server is on UTC. I see it on my laptop.", None),
    ],
)
def test_the_machines_time_zone_is_read_and_not_one_that_is_an_input(body, zone):
    assert conditions(body).time_zone == zone


@pytest.mark.parametrize(
    ("body", "extras"),
    [
        ("`pip install 'books[fast, pdf_export]'`", ("fast", "pdf-export")),
        ("I use the `fast` extra.", ("fast",)),
        ("```\norjson==3.9\npillow==10\npytest==8\n```", ("fast",)),
        ("It also happens without orjson.", ()),
        ("ModuleNotFoundError: No module named 'orjson'", ()),
        ("`pip install books[evil]`", ()),
    ],
)
def test_extras_come_only_from_those_that_are_declared(body, extras):
    assert conditions(body).extras == extras


def test_the_rest_of_a_form_is_read():
    body = "Python version: 3.9.18\nNode v18.2.0\nLANG=tr_TR.UTF-8\n\nIt fails on my orders.csv."
    assert conditions(body) == Conditions(
        locale="tr_TR", runtimes={"python": "3.9", "node": "18"}, own_data="my orders.csv"
    )
    assert conditions("", title="Crash on Python 3.13").blames_runtime
