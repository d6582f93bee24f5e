import pytest

from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.search.likely import Clue, ClueSource, index, likely_files, nearest_tests, rank
from bot.search.likely.sections import sections
from bot.search.likely.sources import read_sources
from bot.search.likely.words import count_terms
from bot.workspace.tree import Tree
from tests.support.repos import Repo

SHOP = {
    "shop/cart.py": """
        def add_item(cart, item):
            cart.append(item)


        def total_price(cart):
            return sum(item.price for item in cart)
    """,
    "shop/tax/rates.py": """
        def lookup(region):
            if region not in RATES:
                raise KeyError(f"no rate is known for region {region}")
            return RATES[region]
    """,
    "shop/shipping.py": """
        def estimateDeliveryDate(parcel):
            return parcel.sent + parcel.carrier.working_days
    """,
    "shop/empty.py": "",
    "tests/test_cart.py": "from shop.cart import total_price  # delivery dates estimated",
    "tests/test_checkout.py": "from shop import shipping",
    "tests/tax/test_rates.py": "",
    "tests/export/test_rates.py": "",
    "web/cart.test.js": "",
}


def tree_of(folder, files):
    repo = Repo(folder / "repo")
    return Tree(repo.path / ".git", repo.commit(files))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return tree_of(tmp_path_factory.mktemp("shop"), SHOP)


def reading(title, body=""):
    return read(IssueSnapshot(title=title, body=body))


def test_words_match_the_parts_of_identifiers_and_never_a_test(shop):
    issue = IssueSnapshot(title="Estimated delivery dates are late", body="")
    assert likely_files(shop, read(issue)) == ["shop/shipping.py"]


@pytest.mark.parametrize(
    ("body", "source", "line"),
    [
        (
            '```\n  File "C:\\env\\shop\\tax\\rates.py", line 90, in lookup\nKeyError: 1\n```',
            ClueSource.TRACEBACK,
            1,
        ),
        ("See https://git.example/o/r/blob/abc/shop/tax/rates.py#L4", ClueSource.PATH, 4),
        ("It is in tax/rates.py:2.", ClueSource.PATH, 2),
        ("I get KeyError: no rate is known for region 12", ClueSource.MESSAGE, 3),
    ],
)
def test_what_the_report_points_to_outweighs_its_words(shop, body, source, line):
    best = rank(shop, reading("Checkout breaks", f"The cart is full, in any region.\n\n{body}"))[0]
    assert (best.path, best.line, best.clues[0].source) == ("shop/tax/rates.py", line, source)


def test_a_named_function_is_picked_within_its_file(shop):
    best = rank(shop, reading("`total_price` is off", "I add an item to the cart."))[0]
    assert (best.path, best.line) == ("shop/cart.py", 5)


@pytest.mark.parametrize(
    ("paths", "kept"),
    [
        ("src/a.ts dist/a.js build/x/a.js lib/a.js a.min.js a.js a.d.ts", "src/a.ts"),
        ("src/a.js lib/other.js", "lib/other.js src/a.js"),
        ("lib/a.js lib/a.mjs es/a.js", "lib/a.js"),
        ("dist/a.js index.js", "dist/a.js index.js"),
        ("p/one/src/a.js p/one/dist/a.js p/two/dist/b.js", "p/one/src/a.js p/two/dist/b.js"),
        ("a/build/b.py a/_vendor/c.py static/widget-1.2.3.js", "a/build/b.py"),
    ],
)
def test_built_and_vendored_copies_are_left_out(tmp_path, paths, kept):
    tree = tree_of(tmp_path, dict.fromkeys(paths.split(), "x = 1\n"))
    assert sorted(read_sources(tree)) == kept.split()


def test_a_clue_in_a_bundle_is_carried_to_the_source(tmp_path):
    parse, show = "function parse(a) {\n  return a.b\n}\n", "function show(a) {\n  return a\n}\n"
    files = {"src/in.js": parse, "src/out.js": show, "dist/all.js": show + parse}
    clue = Clue(ClueSource.STACK, "dist/all.js", {5}, 1, "On the stack.")
    (best,) = rank(tree_of(tmp_path, files), reading("Crash"), [clue])
    assert best.path == "src/in.js"


def test_definitions_are_found_in_several_languages():
    text = """\
async def a(x):
export default class B {
  static async c(x) {
    if (x) {
const d = (x) => x
E.prototype.f = function (x) {
  value: function g(x) {
func (s *Store) H(x int) {
pub(crate) fn i() {
    call(x)
"""
    assert "".join(section.name for section in sections("a", text)) == "aBcdfgHi"


@pytest.mark.parametrize(
    ("source", "test"),
    [
        ("shop/cart.py", "tests/test_cart.py"),
        ("shop/tax/rates.py", "tests/tax/test_rates.py"),
        ("shop/shipping.py", "tests/test_checkout.py"),
        ("web/cart/index.ts", "web/cart.test.js"),
    ],
)
def test_the_nearest_test_goes_by_name_folder_and_import(shop, source, test):
    assert nearest_tests(shop, source)[0] == test


def test_a_django_projects_tests_are_near_and_its_test_settings_are_not(tmp_path):
    paths = ("core/forms.py", "core/tests/tests_forms.py", "api/tests.py", "site/settings/test.py")
    tree = tree_of(tmp_path, dict.fromkeys(paths, ""))
    assert nearest_tests(tree, "core/forms.py") == ["core/tests/tests_forms.py", "api/tests.py"]


def test_tests_in_another_language_are_not_near(shop):
    assert nearest_tests(shop, "cart.go") == []


def test_of_two_definitions_of_a_name_the_one_that_ran_is_meant(tmp_path):
    tree = tree_of(tmp_path, dict.fromkeys(("a.py", "b.py"), "def to_text(x):\n    return x\n"))
    ran = Clue(ClueSource.RAN, "b.py", {2}, 0, "It ran.")
    suspects = rank(tree, reading("`to_text` is off"), [ran])
    assert [(s.path, ClueSource.NAME in {c.source for c in s.clues}) for s in suspects] == [
        ("b.py", True),
        ("a.py", False),
    ]


def test_the_index_is_kept_and_only_changed_files_are_counted_again(tmp_path, monkeypatch):
    repo, counted = Repo(tmp_path / "repo"), []
    monkeypatch.setattr(
        index, "count_terms", lambda text: counted.append(text) or count_terms(text)
    )
    for files in ({"a.py": "apple", "b.py": "pear"}, {"b.py": "plum plum"}):
        tree = Tree(repo.path / ".git", repo.commit(files))
        terms = index.terms_of(tree, tree.read_many(tree.paths))
    assert counted == ["apple", "pear", "plum plum"]
    assert {path: each[0] for path, each in terms.items()} == {
        "a.py": {"appl": 1},
        "b.py": {"plum": 2},
    }
