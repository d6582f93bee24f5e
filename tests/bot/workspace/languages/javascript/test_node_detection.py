"""What is read from a repository's files, before anything is installed."""

import json

import pytest

from bot.config.options import RepositoryConfig
from bot.workspace.languages.detection import detect
from bot.workspace.languages.javascript import context_of, managers, runners, versions
from bot.workspace.languages.javascript.packages import Packages
from bot.workspace.languages.protocol import InstallError
from bot.workspace.projects import find_projects
from bot.workspace.tree import Tree
from tests.support.repos import Repo, pyproject

VITEST = {"devDependencies": {"vitest": "3"}}
WORKSPACE = {"workspaces": ["packages/*", "!packages/old"]}


@pytest.fixture
def tree_of(tmp_path):
    def make(files):
        repo = Repo(tmp_path / "repo")
        texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in files.items()}
        return Tree(repo.path / ".git", repo.commit(texts))

    return make


def toolchain_of(tree):
    return detect(tree, find_projects(tree, RepositoryConfig())[0])


def empty(*paths):
    return dict.fromkeys(paths, "")


@pytest.mark.parametrize(
    ("wanted", "admitted"),
    [
        ("20", True),
        ("v20.11.1", True),
        ("20.x", True),
        ("*", True),
        (">= 18", True),
        ("^18.17 || ^20.9.0", True),
        ("16 - 20", True),
        ("<=20", True),
        ("~20.11", True),
        (">20", False),
        (">=18 <20.11", False),
        ("~20.10.0", False),
        ("^20.19.0 || >=22.12", False),
    ],
)
def test_version_ranges(wanted, admitted):
    assert versions.satisfies((20, 11, 1), wanted) is admitted


@pytest.mark.parametrize(
    ("manifest", "files", "expected"),
    [
        ({"engines": ["node"]}, {}, ("npm", "", None)),
        ({}, {"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, ("pnpm", "8", "pnpm-lock.yaml")),
        (
            {"engines": {"pnpm": "^9.1"}},
            empty("pnpm-lock.yaml"),
            ("pnpm", "^9.1", "pnpm-lock.yaml"),
        ),
        ({}, {"yarn.lock": "# yarn lockfile v1"}, ("yarn", "1", "yarn.lock")),
        ({}, {"yarn.lock": "__metadata:\n  version: 6"}, ("yarn", "3", "yarn.lock")),
        ({"packageManager": "npm@10.1.0"}, empty("yarn.lock"), ("npm", "10.1.0", None)),
        ({"packageManager": "yarn@https://example.com/y.js"}, {}, ("yarn", "1", None)),
    ],
)
def test_the_package_manager(tree_of, manifest, files, expected):
    tree = tree_of({"package.json": manifest, **files})
    assert managers.choose(tree, Packages(tree).root.manifest) == managers.Manager(*expected)


@pytest.mark.parametrize(
    ("scripts", "files", "command", "env"),
    [
        (
            {
                "test": "npm run lint && npm run unit",
                "lint": "eslint .",
                "unit": "nyc _mocha -r ts",
            },
            {},
            "npx mocha -r ts a.js",
            {},
        ),
        (
            {"test": "mocha --reporter dot"},
            {".mocharc.yml": "spec: test/*.js"},
            "npx mocha --ignore=**/* --file a.js",
            {},
        ),
        (
            {"test": "cross-env TZ=Asia/Tokyo node --experimental-vm-modules bin/jest.js --watch"},
            {"jest.config.js": "collectCoverage: true"},
            "npx jest --coverage=false --runTestsByPath a.js",
            {"TZ": "Asia/Tokyo", "NODE_OPTIONS": "--experimental-vm-modules"},
        ),
        ({"test": "vitest -c unit.ts src"}, {}, "npx vitest run -c unit.ts a.js", {}),
        ({"test": "tsx --test src/*.ts"}, {}, "node --import tsx --test a.js", {}),
        ({"test": "mocha"}, {}, "node --test a.js", {}),
        ({"test": "tape 'test/*.js"}, {}, "node --test a.js", {}),
    ],
)
def test_the_command_keeps_what_the_test_script_needs(tree_of, scripts, files, command, env):
    installed = dict.fromkeys(("mocha", "jest", "vitest") if "npx" in command else (), "1")
    tree = tree_of({"package.json": {"scripts": scripts, "devDependencies": installed}, **files})
    packages = Packages(tree)
    runner = runners.choose(tree, packages, packages.root)
    assert " ".join(runner.command(managers.Manager("npm", "", None), "a.js", ())) == command
    assert runner.env == env


@pytest.mark.parametrize(
    ("files", "near", "expected"),
    [
        (empty("src/a/b.ts", "src/a/b.spec.ts"), "src/c/d.ts", "src/c/new-case.spec.ts"),
        (empty("src/a.ts", "src/a.test.ts"), "scripts/b.ts", "src/new-case.test.ts"),
        (empty("test/a.js", "test/fixtures/b.test.js"), "lib/a.js", "test/new-case.js"),
        (empty("test/new-case-test.js", "test/tools.js"), "a.js", "test/new-case-2-test.js"),
        (
            empty("src/a/__tests__/a.test.js", "src/b/__tests__/b.test.js"),
            "src/b/c.js",
            "src/b/__tests__/new-case.test.js",
        ),
        (
            {"vitest.config.ts": "include: ['checks/**/*.spec.{ts,js}']"},
            "src/a.ts",
            "checks/new-case.spec.ts",
        ),
        (
            {"packages/a/package.json": {}, "packages/a/tests/a.test.ts": "", "test/b.js": ""},
            "packages/a/src/a.ts",
            "packages/a/tests/new-case.test.ts",
        ),
        (
            {
                "packages/a/package.json": {},
                "vitest.config.ts": "include: ['packages/*/t/*.test.ts']",
            },
            "packages/a/src/a.ts",
            "packages/a/t/new-case.test.ts",
        ),
    ],
)
def test_a_new_test_takes_after_its_neighbours(tree_of, files, near, expected):
    tree = tree_of({"package.json": VITEST | WORKSPACE, **files})
    assert toolchain_of(tree).place_test("new_case", near) == expected


def test_each_package_has_its_own_runner_and_entry_points(tree_of):
    exports = {".": {"types": "./a.d.ts", "import": "./dist/a.mjs", "require": "./dist/a.cjs"}}
    tree = tree_of(
        {
            "package.json": {"name": "root"} | VITEST | WORKSPACE,
            "packages/a/package.json": {"name": "a", "exports": exports, "bin": "./cli.js"},
            "packages/a/src/a.ts": "",
            "packages/b/package.json": {
                "name": "b",
                "exports": exports,
                "scripts": {"test": "jest"},
                "devDependencies": {"jest": "29"},
            },
            "packages/old/package.json": {"name": "old"},
        }
    )
    a, b = (context_of(tree, f"packages/{name}/x.test.js") for name in ("a", "b"))
    assert (a.runner, a.module_system) == ("vitest", "esm")
    assert a.entry_points == {"a": "packages/a/src/a.ts"}
    assert Packages(tree).owner("packages/a/x.js").programs == {"a": "packages/a/cli.js"}
    assert (b.runner, b.module_system) == ("jest", "commonjs")
    assert b.entry_points == {"b": "packages/b/dist/a.cjs"}
    assert Packages(tree).owner("packages/old/x.test.js").name == "root"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (("src/a/__init__.py", "tests/test_a.py", "static/a.js", "static/b.js"), "PythonToolchain"),
        (("index.js", "test/index.js", "scripts/a.py", "scripts/b.py"), "NodeToolchain"),
    ],
)
def test_with_both_manifests_the_language_of_the_tests_decides(tree_of, files, expected):
    tree = tree_of({"package.json": {}, "pyproject.toml": pyproject("a"), **empty(*files)})
    assert type(toolchain_of(tree)).__name__ == expected


def test_a_broken_manifest_is_named(tree_of):
    tree = tree_of({"package.json": WORKSPACE, "packages/a/package.json": "{,}"})
    with pytest.raises(InstallError, match=r"`packages/a/package\.json` can't be read"):
        toolchain_of(tree)
