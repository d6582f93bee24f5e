"""What is read from a repository's files, before anything is installed."""

import json

import pytest

from bot.config.options import RepositoryConfig
from bot.workspace.languages.detection import detect
from bot.workspace.languages.javascript import (
    build,
    context_of,
    manager_choice,
    managers,
    runners,
    versions,
)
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


def ci(command, step="{}"):
    return {".github/workflows/ci.yml": f"jobs: {{test: {{steps: [{step}, {{run: {command}}}]}}}}"}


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
        ({}, empty("bun.lockb"), ("bun", "1", "bun.lockb")),
        ({}, {".bun-version": "1.2.3\n"}, ("bun", "1.2.3", None)),
        ({"engines": {"bun": ">=1.1"}}, {}, ("bun", ">=1.1", None)),
        ({"scripts": {"test": "bun test"}}, {}, ("bun", "1", None)),
        (
            {},
            empty("bun.lock", "package-lock.json") | ci("npm test"),
            ("npm", "", "package-lock.json"),
        ),
        (
            {},
            empty("pnpm-lock.yaml")
            | ci("pnpm test", "{uses: pnpm/action-setup@v4, with: {version: 9}}"),
            ("pnpm", "9", "pnpm-lock.yaml"),
        ),
    ],
)
def test_the_package_manager(tree_of, manifest, files, expected):
    tree = tree_of({"package.json": manifest, **files})
    assert manager_choice.choose(tree, Packages(tree)) == managers.Manager(*expected)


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
        (
            {"test": "bun run unit", "unit": "bun test --preload ./set-up.ts src"},
            {},
            "bun test --preload ./set-up.ts ./a.js",
            {},
        ),
        ({}, {"a.test.js": 'import { it } from "bun:test";'}, "bun test ./a.js", {}),
        ({}, ci("npx jest --config all.js"), "npx jest --config all.js --runTestsByPath a.js", {}),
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


@pytest.mark.parametrize(("settings", "folder"), [("projects: ['*']", ""), ("", "packages/a")])
def test_a_member_is_tested_from_the_root_if_ci_tests_all_members_there(tree_of, settings, folder):
    scripts = {"scripts": {"test": "vitest run"}}
    tree = tree_of(
        {
            "package.json": VITEST | WORKSPACE | scripts,
            "vitest.config.js": f"export default {{test: {{{settings}}}}}",
            "packages/a/package.json": scripts,
            ".github/workflows/ci.yml": "jobs: {test: {steps: [{run: npm test}]}}",
        }
    )
    packages = Packages(tree)
    assert runners.choose(tree, packages, packages.owner("packages/a/x.js")).home.folder == folder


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


def test_a_project_in_a_folder_keeps_the_repositorys_paths_and_leaves_others_alone(tree_of):
    tree = tree_of(
        {
            "package.json": {},
            "web/package.json": WORKSPACE,
            "web/packages/a/package.json": {"name": "a", "main": "a.js"} | VITEST,
            **empty("web/pnpm-lock.yaml", "web/packages/a/a.js", "web/packages/a/t/a.test.js"),
            **empty("index.js"),
        }
    )
    web, root = find_projects(tree, RepositoryConfig())
    path = detect(tree, web).place_test("new_case", None)
    assert path == "web/packages/a/t/new-case.test.js"
    assert context_of(tree, path, "web").entry_points == {"a": "web/packages/a/a.js"}
    packages = Packages(tree, "web")
    runner = runners.choose(tree, packages, packages.owner(path))
    command = runner.command(manager_choice.choose(tree, packages), path, ())
    assert " ".join(command) == "pnpm --dir=packages/a exec vitest run t/new-case.test.js"
    assert detect(tree, root).place_test("new_case", None) == "test/new-case.test.js"


@pytest.mark.parametrize(
    ("fields", "files", "is_needed"),
    [
        (VITEST, {}, False),
        (VITEST, {"test/b.test.ts": 'expect(folder).toContain("dist");'}, False),
        (VITEST, {"test/b.test.ts": 'run(join(root, "dist", "index.js"));'}, True),
        ({}, {}, True),
        (VITEST | {"bin": "dist/cli.js"}, {}, True),
        (VITEST, {"test/b.test.ts": 'import "../dist/index.js";'}, True),
        (VITEST, {"test/b.test.ts": 'import { a } from "own";'}, True),
        (VITEST, {".gitignore": "src/parser.js"}, True),
        (VITEST | WORKSPACE, {"packages/a/package.json": {"dependencies": {"own": "*"}}}, True),
    ],
)
def test_only_output_that_something_uses_is_built(tree_of, fields, files, is_needed):
    package = {"name": "own", "main": "dist/index.js"} | fields
    own = {"src/index.ts": "", "test/a.test.ts": 'import "../src/index";'}
    tree = tree_of({"package.json": package} | own | files)
    packages = Packages(tree)
    assert build.is_needed(tree, packages, packages.root) is is_needed


def test_a_broken_manifest_is_named(tree_of):
    tree = tree_of({"package.json": WORKSPACE, "packages/a/package.json": "{,}"})
    with pytest.raises(InstallError, match=r"`packages/a/package\.json` can't be read"):
        toolchain_of(tree)
