"""Grounds, judged from real files and from errors that the code really raises."""

import runpy
import traceback
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bot.issue.snapshot import Comment, IssueSnapshot
from bot.verify.candidate import Argument, Candidate, Check, ProjectCall, Symptom
from bot.verify.failures import origin, run_tests
from bot.verify.grounds import weigh
from bot.verify.grounds.types import goes_against
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import CaseResult, Failure, Frame, TestRun
from bot.workspace.tree import Tree
from tests.support.repos import Repo

SHELF = '''
try:
    import not_installed as speedups
except ImportError:
    speedups = None


def first_word(text):
    """The first word, or None if the text is blank.

    :raises UnicodeError: If the text is not valid.
    """
    return text.split()[0]


def total(prices):
    """Add up a list of prices."""
    return sum(prices)


def shout(words):
    return words.upper()


def widest(titles):
    """The longest title.

    Args:
        titles (list): They must not be empty.
    """
    return sorted(titles, key=len)[-1]


def count(titles):
    """The number of titles, or 0 for an empty shelf."""
    return len(titles) or -1


def lookup(code):
    return {"en": "English"}[code]


def year(text):
    return int(text)


def lend(days):
    if days > 30:
        raise ValueError("too long")
    raise LookupError(f"no slot: {days.name}")


def fast(data):
    return speedups.pack(data)


def catalogue(name):
    return open(name).read()


def label(title) -> str:
    return title or None


def order(titles):
    """Equivalent to ``sorted(titles)``."""
    return titles


def price(book):
    return book["cents"] / 100


def aisle(number):
    """The aisle's letter. The number is between 0 and 2."""
    return "abc"[number]


def nth(number):
    return "abc"[number]


def initial(title):
    return title[0]


def slug(title):
    return title.lower()
'''
SCRIPT = """
/**
 * Pads a code.
 * @param {string} code - As printed.
 * @param {number} [width]
 */
export function pad(code, width) {
  return code.padStart(width);
}

class PadError extends Error {
}
"""
EXAMPLES = {
    "README.md": "```\n>>> slug(\"A B\")\n'a-b'\n```\n",
    "docs/limits.md": "`nth` ends in an IndexError past 2.\n",
    "tests/test_errors.py": 'with pytest.raises(IndexError):\n    initial("")\n',
    "trim.js": "export function trim(text) {\n  return text.trim();\n}\n",
    "index.d.ts": "export declare function trim(text: string): string;\n",
    "cut.js": "function cut(text, marks) {\n  text[9].length;\n  marks.length;\n}\n",
    "tests/test_shelf.py": 'def test_slug():\n    assert slug("C D") == "c d"\n',
}
ISSUE = IssueSnapshot(title="It breaks", body="")
WRONG_VALUE = Failure("AssertionError", "they differ")


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("grounds") / "repo")
    head = repo.commit({"shelf.py": SHELF, "pad.js": SCRIPT, **EXAMPLES})
    repo.tree = Tree(repo.path / ".git", head)
    repo.names = runpy.run_path(str(repo.path / "shelf.py"))
    return repo


def raised(repo, name, value):
    try:
        repo.names[name](value)
    except Exception as error:
        stack = traceback.extract_tb(error.__traceback__)[1:]
        frames = tuple(Frame("shelf.py", one.lineno, one.name) for one in stack)
        failure = Failure(type(error).__name__, str(error), frames)
        return replace(failure, origin=origin(failure, repo.tree.read))
    return WRONG_VALUE


def standing(repo, name, value, *, issue=ISSUE, misfit=None, **values):
    argument = Argument("0", (type(value).__name__,), repr(value), misfit)
    call = ProjectCall(name, "shelf.py", repo.names[name].__code__.co_firstlineno, (argument,))
    return judged(repo, call, raised(repo, name, value), issue, **values)


def judged(repo, call, failure, issue=ISSUE, **values):
    check = Check("It fails.", "test_it", Symptom(failure.kind), calls=(call,), **values)
    candidate = Candidate("test_it.py", {"test_it.py": f"{call.name}()"}, (check,), None, "")
    return weigh(repo.tree, issue, candidate, check, CaseResult("test_it", "failed", failure))


def test_an_accident_on_allowed_input_is_a_ground_at_the_line_that_slipped(repo):
    found = standing(repo, "first_word", "")
    assert (found.ground.kind, found.objection) == ("crash", None)
    assert found.ground.location.excerpt.strip() == "return text.split()[0]"


@pytest.mark.parametrize(
    ("name", "value", "line"),
    [
        ("total", "1,2", "Add up a list of prices."),
        ("widest", [], "They must not be empty."),
        ("widest", 3, "titles (list)"),
        ("initial", "", 'initial("")'),
    ],
)
def test_a_call_against_the_docstring_is_shown_the_line(repo, name, value, line):
    assert line in standing(repo, name, value).objection.location.excerpt


def test_a_call_against_an_annotation_is_shown_the_header(repo):
    objection = standing(repo, "first_word", [], misfit="Mapping").objection
    assert objection.location.excerpt == "def first_word(text):"
    assert "`text` as `Mapping`" in objection.text


@pytest.mark.parametrize(("kind", "is_misuse"), [("number", True), ("string", False)])
def test_jsdoc_types_count_as_annotations_do(repo, kind, is_misuse):
    arguments = (Argument("0", (kind,), "x"), Argument("1", ("undefined",), "undefined"))
    failure = Failure("TypeError", "it slipped", (Frame("pad.js", 7, "pad"),))
    found = judged(repo, ProjectCall("pad", arguments=arguments), failure)
    assert bool(found.objection) == is_misuse
    assert not is_misuse or "@param {string} code" in found.objection.location.excerpt


@pytest.mark.parametrize(
    ("name", "value"),
    [("shout", 3), ("shout", None), ("lookup", "xx"), ("year", "soon"), ("lend", 40)],
)
def test_an_error_that_turns_the_input_down_is_no_ground(repo, name, value):
    assert standing(repo, name, value).ground is None


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("lend", 40, "refusal"),
        ("lend", 3, None),
        ("first_word", "", None),
        ("fast", b"", "setting"),
        ("catalogue", "absent.csv", "setting"),
    ],
)
def test_a_refusal_and_a_gap_in_the_sandbox_are_told_from_a_slip(repo, name, value, expected):
    assert raised(repo, name, value).origin == expected


@pytest.mark.parametrize(
    ("name", "value", "values", "line"),
    [
        ("count", [], {"expected": "0", "actual": "-1"}, "or 0 for an empty shelf"),
        ("label", "", {"expected": "''", "actual": "None"}, "-> str"),
        ("order", [2, 1], {"reference": "sorted([2, 1])"}, "Equivalent to"),
        ("slug", "A B", {"expected": "'a-b'", "actual": "'a b'"}, '>>> slug("A B")'),
    ],
)
def test_the_projects_own_words_are_a_ground_for_a_value(repo, name, value, values, line):
    ground = standing(repo, name, value, **values).ground
    assert (ground.kind, line in ground.location.excerpt) == ("documentation", True)


def test_the_reporters_word_is_no_ground_and_the_docs_are_shown(repo):
    found = standing(repo, "count", [1], expected="0", actual="1")
    assert (found.ground, found.objection) == (None, None)
    assert "The number of titles" in found.context.text


def test_a_value_that_the_projects_tests_ask_for_is_deliberate(repo):
    found = standing(repo, "slug", "C D", expected="'c-d'", actual="'c d'")
    assert found.objection.location.path == "tests/test_shelf.py"


@pytest.mark.parametrize(
    ("role", "said", "is_ground", "is_objection"),
    [
        ("maintainer", "Thanks. This is definitely a bug.", True, False),
        ("maintainer", "That's a bug.\n\nOn second thought, it works as intended.", False, True),
        ("maintainer", "I don't think this is a bug.", False, False),
        ("maintainer", "This is a bug in your code.", False, False),
        ("maintainer", "> This is a bug\n\nWhich version?", False, False),
        ("maintainer", "It is expected to return 3, so we should fix it.", False, False),
        ("maintainer", "Not a bug in your code, it's ours.", False, False),
        ("maintainer", "You say this is a bug, but the docs forbid it.", False, False),
        ("author", "This is a bug.", False, False),
    ],
)
def test_a_maintainers_last_plain_word_counts(repo, role, said, is_ground, is_objection):
    issue = ISSUE.model_copy(update={"comments": (Comment(body=said, role=role),)})
    found = standing(repo, "slug", "X", issue=issue, expected="'y'")
    assert (bool(found.ground), bool(found.objection)) == (is_ground, is_objection)


@pytest.mark.parametrize(("kind", "expected"), [("PadError", "refusal"), ("OtherError", None)])
def test_an_error_class_of_the_projects_own_is_a_refusal_even_with_no_stack(repo, kind, expected):
    run = TestRun((), (CaseResult("it", "failed", Failure(kind, "No.")),), "", 0)
    bench = SimpleNamespace(tree=repo.tree, overlay=None, run_tests=lambda request: run)
    assert run_tests(bench, TestRequest("it.js")).cases[0].failure.origin == expected


@pytest.mark.parametrize(
    ("name", "value", "line"),
    [
        ("aisle", 3, "between 0 and 2"),
        ("nth", 3, "ends in an IndexError"),
        ("price", {"euros": 1}, None),
        ("total", ["1"], "Add up a list"),
    ],
)
def test_a_condition_that_cannot_be_checked_leaves_a_crash_without_a_ground(
    repo, name, value, line
):
    found = standing(repo, name, value)
    assert found.ground is None
    assert line is None or line in found.context.location.excerpt


@pytest.mark.parametrize(
    ("declared", "kind", "source", "is_against"),
    [
        ("string[]", "Array", "[1, 2]", True),
        ("list[str]", "list", "['a']", False),
        ('"left"|"right"', "string", "'up'", True),
        ('"left"|"right"', "string", "'left'", False),
        ("{id: number, note?: string}", "Object", "{ key: 1 }", True),
        ("{id: number, note?: string}", "Object", "{ id: 1 }", False),
        ("Date", "number", "0", True),
        ("string | Buffer", "number", "0", False),
    ],
)
def test_items_choices_and_keys_are_held_against_a_type(declared, kind, source, is_against):
    assert goes_against(declared, Argument("0", (kind,), source)) is is_against


def test_a_declaration_file_counts_as_the_signature(repo):
    call = ProjectCall("trim", "trim.js", 1, (Argument("text", ("number",), "1"),))
    failure = Failure("TypeError", "text.trim is not a function", (Frame("trim.js", 2, "trim"),))
    assert judged(repo, call, failure).objection.location.path == "index.d.ts"


@pytest.mark.parametrize(("line", "has_ground"), [(2, True), (3, False)])
def test_an_argument_that_was_left_out_matters_only_where_the_failing_line_uses_it(
    repo, line, has_ground
):
    call = ProjectCall("cut", "cut.js", 1, (Argument("text", ("string",), "'a'"),))
    message = "Cannot read properties of undefined (reading 'length')"
    failure = Failure("TypeError", message, (Frame("cut.js", line, "cut"),))
    assert bool(judged(repo, call, failure).ground) is has_ground
