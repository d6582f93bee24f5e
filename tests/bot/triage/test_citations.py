import textwrap

import pytest

from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.triage.citations import check_citations
from bot.triage.citations.check import each_citation
from bot.workspace.tree import Tree
from tests.support.repos import Repo

URL = "https://git.example/owner/ledger"
STORE = """\
class Store:
    def close_period(self, period):
        if period.balance < self.minimum_balance:
            raise ValueError(
                "The period is still open "
                f"or needs attention: {period.name}"
            )
        self.closed_periods.append(period)

    def reopen_period(self, period):
        self.closed_periods.remove(period)
"""
ADDED = 'import os\n\nFINAL = dict(state="archived")\n\n'


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("citations") / "repo")
    old_function = "\n    def purge_period(self):\n        pass\n"
    repo.commit({"ledger/journal/store.py": STORE + old_function, "ledger/journal/old.py": "a = 1"})
    released = repo.commit(
        {
            "ledger/journal/store.py": STORE,
            "ledger/journal/old.py": None,
            "ledger/journal/locks.py": "def take_lock():\n    return open_lock_file()\n",
            "ledger/journal/format.py": "WIDTH = 1\n",
            "ledger/export/format.py": "WIDTH = 2\n",
            "ledger/__init__.py": "NAME = 'ledger'\n",
            "src/index.js": "export function startViewer() {}\n",
            "tests/test_store.py": "only_in_tests = 1\n",
            ".gitignore": "_version.py\n",
        }
    )
    base = repo.commit({"ledger/journal/store.py": ADDED + STORE, "ledger/journal/locks.py": None})
    return Tree(repo.path / ".git", base), Tree(repo.path / ".git", released)


def arguments(trees, body, version_known=True):
    issue = IssueSnapshot(title="Closing fails", body=textwrap.dedent(body), repository_url=URL)
    return issue, read(issue), trees[0], trees[1] if version_known else None


@pytest.fixture
def check(trees):
    def rows(body, *, version_known=True):
        cited, searched = each_citation(*arguments(trees, body, version_known))
        return cited + searched

    return rows


def places(claim):
    return [(p.path, p.start_line, p.end_line, p.commit) for p in claim.locations]


@pytest.mark.parametrize(
    "citation",
    [
        "`ledger/journal/store.py:10-11`",
        "journal/store.py:10-11",
        "store.py#L10-L11",
        "`store.py`, lines 10–11",
        "`store.py` (lines 10-11)",
        "lines 10-11 of `store.py`",
        r"ledger\journal\store.py:10-11",
        f"{URL}/blob/main/ledger/journal/store.py#L10-L11",
        f"[`store.py:10`]({URL}/blob/main/ledger/journal/store.py#L10-L11)",
        "this place.\n\n**File:** `store.py`\n**Lines:** 10-11",
    ],
)
def test_cited_lines_are_followed_from_the_reporters_version_to_the_base(check, trees, citation):
    (claim,) = check(f"It goes wrong at {citation}.")
    assert claim.status == "verified"
    assert "`Store.reopen_period`" in claim.evidence
    assert "moved to `ledger/journal/store.py:14-15`" in claim.evidence
    assert places(claim) == [
        ("ledger/journal/store.py", 10, 11, trees[1].commit),
        ("ledger/journal/store.py", 14, 15, None),
    ]


def test_further_lines_of_the_same_file_get_their_own_rows(check):
    assert [claim.text for claim in check("See store.py:2, :10.")] == [
        "`store.py:2` is in the repository.",
        "`store.py:10` is in the repository.",
    ]


def test_a_path_glued_to_the_table_cell_before_it_is_found(check):
    rows = check("It never changes statusjournal/store.py:2\n\nSee journal/locks.py:1.")
    assert (rows[0].text, rows[0].status) == (
        "`journal/store.py:2` is in the repository.",
        "verified",
    )


def test_a_file_removed_since_the_reporters_version_is_verified(check):
    (claim,) = check("See `journal/locks.py:2`.")
    assert claim.status == "verified"
    assert "The base has no file" in claim.evidence


@pytest.mark.parametrize(
    "sentence",
    [
        "`close_period()` in `journal/store.py` is wrong.",
        "It is `Store.close_period` (store.py:3).",
        "See `journal/store.py::close_period`.",
        "| `close_period()` | `store.py:3` | is wrong |",
        "In `store.py`, the `close_period` method is wrong.",
        f"See [`close_period()`]({URL}/blob/main/ledger/journal/store.py#L3).",
        "The method `close_period` is defined in store.py.",
    ],
)
def test_a_name_in_its_file_is_verified(check, sentence):
    (claim,) = check(sentence)
    assert (claim.status, claim.locations[0].symbol) == ("verified", "Store.close_period")


def test_a_name_at_the_wrong_line_has_drifted_and_is_not_refuted(check):
    (claim,) = check("`reopen_period()` (journal/store.py:400) is wrong.")
    assert claim.status == "verified"
    assert "though at line 10" in claim.evidence


@pytest.mark.parametrize(
    ("body", "evidence"),
    [
        ("The bug is in `ledger/journal/cache.py:40`.", "no such file"),
        ("It comes from ledger/journal/cache.py.", "no such file"),
        ("The root cause is at `src/cache.js:40`.", "no such file"),
        ("`flush_periods()` in `journal/store.py` drops it.", "has no `flush_periods`"),
        ("- `store.py:3` — `flush_periods()` never checks it", "has no `flush_periods`"),
        ("See `journal/store.py:900-910`.", "ends at line 11"),
        ("A search for `closed_periods` finds nothing.", "finds 2 lines"),
        ("`grep -rn 'closed_periods' ledger/` returns no matches.", "finds 2 lines"),
        (
            "`journal/store.py:3-4` reads:\n```\nif cache.is_stale():\n    cache.drop_all()\n```",
            "None of its lines",
        ),
    ],
)
def test_what_was_invented_is_refuted(check, body, evidence):
    (claim,) = check(body)
    assert claim.status == "refuted"
    assert evidence in claim.evidence


@pytest.mark.parametrize(
    "body",
    [
        "The bug is in `ledger/journal/old.py:1`.",
        "`purge_period()` in `journal/store.py` drops it.",
        "`take_lock()` in `journal/store.py` drops it.",
        "`open_lock_file()` in `journal/store.py` drops it.",
        "The bug is in `ledger/export/store.py:3`.",
        "The bug is in `ledger/_version.py:3`.",
        "See `format.py:1`.",
        "See `store.py:900`.",
        "See `urllib3/response.py:12`.",
        "A search for `closed_periods` finds nothing outside the store.",
        "A search for `only_in_tests` finds nothing.",
        "A grep for `closed_.*days` finds nothing.",
        "A grep for `closed_periods` in elsewhere/ finds nothing.",
        "`journal/store.py:3` reads:\n```\nif period.balance > self.minimum_balance:\n```",
    ],
)
def test_what_is_in_doubt_is_unverified(check, body):
    rows = check(f"See store.py:1, :2, :10.\n\n{body}")
    assert [claim.status for claim in rows if claim.status != "verified"] == ["unverified"]


@pytest.mark.parametrize(
    "body",
    [
        "Closing a period fails. I think it is somewhere in `store.py`.",
        "In my `src/App.js:12` I call `startViewer()`.",
        "It crashes at `src/main.js:12`.",
        "`load_books()` in `main.py` calls it.",
        "We could add `ledger/journal/cache.py` for this.",
        "## Suggested fix\n\n`flush_periods()` in `journal/store.py` clears them.",
        "It never calls `flush_periods()` in `journal/store.py`.",
        "There is no `flush_periods()` in `journal/store.py`.",
        "It fails in `dist/index.js:100` and node_modules/other/index.js:3.",
        "Node.js 20 and Vue.js 3, with `settings.json`.",
        "I searched the issues for `close_period` and found nothing.",
        'Searching for "apple" returns no results.',
        "See https://git.example/someone/else/blob/main/ledger/journal/cache.py#L3.",
        f"See {URL}/blob/0123abc/ledger/journal/cache.py#L3.",
        'Traceback (most recent call last):\n  File "ledger/journal/mine.py", line 3, in f',
        "```\nledger/journal/mine.py:3: in f\n    g()\n```",
        "```python\n# ledger/journal/mine.py\nimport ledger\n```",
    ],
)
def test_an_ordinary_report_gets_no_rows(trees, body):
    assert check_citations(*arguments(trees, body)) == []


@pytest.mark.parametrize(
    "lead",
    [
        "Change `journal/store.py:3` to:",
        "This crashes at `journal/store.py:3`:",
        "The code at `journal/store.py:3` is roughly:",
        "It is at `journal/store.py:3`. To see it:",
    ],
)
def test_a_block_that_is_no_quotation_is_not_held_against_the_file(check, lead):
    (claim,) = check(f"{lead}\n```\nbooks = open_books()\nbooks.close_all()\n```")
    assert (claim.text, claim.status) == ("`journal/store.py:3` is in the repository.", "verified")


@pytest.mark.parametrize(
    "body",
    [
        "From store.py:\n```py\nif period.balance<self.minimum_balance:  # <-- here\n  ...\n"
        "self.closed_periods.append(period)\n```",
        "```py\n# journal/store.py:3\n3  if period.balance < self.minimum_balance:\n"
        "8  self.closed_periods.append(period)\n```",
        "The check (store.py:3):\n\nif period.balance < self.minimum_balance:\n"
        "self.closed_periods.append(period)",
    ],
)
def test_an_excerpt_is_found_despite_spacing_comments_and_gaps(check, body):
    (claim,) = check(body)
    assert claim.text.startswith("The quoted code")
    assert (claim.status, places(claim)[0][1:3]) == ("verified", (3, 8))


def test_a_search_is_judged_at_the_reporters_version(check):
    (claim,) = check('Our grep for state="archived" across ledger/journal returned 0 hits.')
    assert claim.status == "verified"
    assert "At the base it finds 1 line" in claim.evidence
    assert places(claim) == [("ledger/journal/store.py", 3, 3, None)]


def test_a_search_verifies_nothing_when_the_cited_files_are_absent(check):
    rows = check("See other/a.py:1 and other/b.py:2. A grep for `drop_lock` finds nothing.")
    assert (rows[-1].status, rows[-1].text[:8]) == ("unverified", "A search")
    assert check("See store.py:1. A grep for `drop_lock` finds nothing.")[-1].status == "verified"


def test_nothing_is_refuted_when_the_reporters_version_is_not_at_hand(check):
    body = "See `ledger/journal/cache.py:4`, `journal/store.py:2` and `journal/store.py:900`."
    rows = check(f"With ledger 9.0.1. {body}", version_known=False)
    assert [claim.status for claim in rows] == ["unverified"] * 3
    rows = check(body, version_known=False)
    assert [claim.status for claim in rows] == ["refuted", "verified", "unverified"]


def test_citations_that_hold_are_summed_up_and_a_refuted_one_is_listed(trees):
    lines = "\n".join(f"See store.py:1-{n}." for n in range(1, 10))
    body = f"{lines}\nSee ledger/journal/cache.py:4.\n" + "Nothing here. " * 10_000
    refuted, summed = check_citations(*arguments(trees, body))
    assert (refuted.status, refuted.text[:26]) == ("refuted", "`ledger/journal/cache.py` ")
    assert (summed.status, summed.evidence) == ("verified", "9 of 9 are as cited.")


def test_one_or_two_citations_that_hold_are_not_worth_a_row(trees):
    assert check_citations(*arguments(trees, "See store.py:1 and store.py:2.")) == []
