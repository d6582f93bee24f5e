"""What is read of Rust projects, sources and output, with nothing run."""

import pytest

from bot.config.options import RepositoryConfig
from bot.issue.reading.errors import read_errors
from bot.search.symbols import outline
from bot.workspace.languages.compiled import EndedTest
from bot.workspace.languages.detection import detect
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.languages.rust.crates import crate_around
from bot.workspace.languages.rust.results import RustResults
from bot.workspace.projects import find_projects
from tests.support.repos import Repo, tree_of

SOURCE = """impl<T> fmt::Display for Cart<T> {
    fn fmt(&self) {}
}
mod other;
#[cfg(test)]
mod tests {
    fn helper() {}
}
"""
LISTED = """[package]
name = "listed"
autotests = false
[[test]]
name = "all"
path = "tests/all.rs"
required-features = ["full"]
"""
SHOP = "app/crates/shop"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    empty = (
        "src/main.rs",
        "src/bin/tool.rs",
        "src/cart/mod.rs",
        "tests/it/main.rs",
        "tests/it/a.rs",
    )
    files = {
        "app/Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nexclude = ["crates/apart"]\n',
        f"{SHOP}/Cargo.toml": '[package]\nname = "my-shop"\n',
        f"{SHOP}/src/lib.rs": SOURCE,
        **{f"{SHOP}/{path}": "" for path in empty},
        "app/crates/listed/Cargo.toml": LISTED,
        "app/crates/listed/tests/all.rs": "",
        "app/crates/apart/Cargo.toml": '[package]\nname = "apart"\n',
        "app/crates/apart/tests/apart.rs": "",
    }
    return tree_of(Repo(tmp_path_factory.mktemp("crates") / "repo"), files)


def test_a_workspace_is_one_project(tree):
    roots = find_projects(tree, RepositoryConfig())
    assert [root.folder for root in roots] == ["app", "app/crates/apart"]
    toolchain = detect(tree, roots[0])
    assert toolchain.declared().modules == ("listed", "my_shop")
    assert toolchain.place_test("it", None) == f"{SHOP}/tests/it_2.rs"
    beside = toolchain.place_test("it", "app/crates/listed/tests/all.rs")
    assert beside == "app/crates/listed/examples/it_test.rs"


@pytest.mark.parametrize(
    ("crate", "path", "expected"),
    [
        ("shop", "src/cart/mod.rs", ("--lib", "cart")),
        ("shop", "src/main.rs", ("--bins",)),
        ("shop", "src/bin/tool.rs", ("--bin", "tool")),
        ("shop", "tests/it/a.rs", ("--test", "it", "a")),
        ("shop", "tests/new.rs", ("--test", "new")),
        ("shop", "src/new_test.rs", None),
        ("listed", "tests/all.rs", ("--test", "all", "full")),
        ("listed", "tests/new.rs", None),
        ("listed", "examples/new_test.rs", ("--example", "new_test")),
    ],
)
def test_the_target_that_compiles_a_file(tree, crate, path, expected):
    target = crate_around(tree, f"app/crates/{crate}/{path}").target_of(path)
    assert (target and (*target.options, *target.module_of(path), *target.features)) == expected


def test_a_method_is_named_after_its_type():
    names = [symbol.name for symbol in outline("lib.rs", SOURCE)]
    assert names == ["Cart", "Cart.fmt", "tests", "tests.helper"]


def test_the_lines_of_a_test_module_are_not_the_products(tree):
    coverage = f"SF:/work/repo/{SHOP}/src/lib.rs\nDA:1,0\nDA:2,1\nDA:7,1\nend_of_record\n"
    ended = EndedTest("a", 0, "test result: ok. 1 passed; 0 failed; 0 ignored", coverage)
    case = RustResults(tree, TestRequest(f"{SHOP}/src/lib.rs"), SHOP).case(ended, "a")
    assert case.lines == {f"{SHOP}/src/lib.rs": {2}}


@pytest.mark.parametrize(
    ("column", "message", "kind"),
    [(1, "too few", "AssertionError"), (9, "index out of bounds", "panic")],
)
def test_a_slip_inside_an_assertion_is_no_failed_assertion(tree, column, message, kind):
    request = TestRequest(f"{SHOP}/tests/a.rs", {f"{SHOP}/tests/a.rs": 'assert!(v[3], "too few");'})
    log = f"running 1 test\nthread 'a' panicked at '{message}', crates/shop/tests/a.rs:1:{column}\n"
    failure = RustResults(tree, request, SHOP).case(EndedTest("a", 101, log, ""), "a").failure
    assert (failure.kind, failure.message) == (kind, message)


@pytest.mark.parametrize(
    "text",
    [
        "thread 'main' (71) panicked at src/cart.rs:12:5:\nno ParseError here\nnote: run with",
        "thread 'main' panicked at 'no ParseError here', src/cart.rs:12:5",
    ],
)
def test_a_quoted_panic_is_read_with_its_place(text):
    [error] = read_errors([text], "")
    assert (error.kind, error.message) == ("panic", "no ParseError here")
    assert [(frame.path, frame.line) for frame in error.frames] == [("src/cart.rs", 12)]
