"""Real installs with each package manager."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from bot.config.settings import Settings
from bot.workspace.checkout import REPO
from bot.workspace.languages.javascript import helpers, suite, versions
from bot.workspace.languages.protocol import InstallError, TestRequest, Wanted
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace
from tests.support import benches
from tests.support.javascript import BUN, manifest
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

DOUBLE = """
    type Amount = number;

    export function double(amount: Amount): Amount {
      if (amount < 0) {
        throw new RangeError("negative");
      }
      return amount * 3;
    }
"""
TEST = """
import assert from "node:assert";
import test from "node:test";
import { quadruple } from "../index.js";
test("quadruples", () => assert.equal(quadruple(1), 4));
test("throws", () => quadruple(-1));
"""
PNPM = "pnpm@10.18.0"
NODE_99 = {"name": "node", "version": "^99"}
USES_DEPENDENCY = 'require("node:test")("a", () => require("is-number")(require("ms")("1s")));'


@contextmanager
def installing(folder):
    """Commit files to one repository, again and again, and install its newest commit."""
    repo = Repo(folder / "repo")
    stack = ExitStack()

    def commit_and_install(files, wanted=(), runtime=None, **commands):
        repo.commit(files)
        settings = Settings(data_dir=folder / "data", runtime_downloads=False)
        space = stack.enter_context(open_workspace(settings, Origin.local(repo.path)))
        return benches.install(space, wanted=Wanted(wanted, runtime), **commands)

    with stack:
        yield commit_and_install


@pytest.fixture
def install(tmp_path):
    with installing(tmp_path) as install:
        yield install


@pytest.fixture(scope="module")
def install_monorepo(tmp_path_factory):
    with installing(tmp_path_factory.mktemp("monorepo")) as install:
        yield install


def environment(bench):
    """The name of the sealed install, which a layer for another commit shares."""
    return bench.checkout.layers[0].parent.stem


def run_new(bench, text, near=None, changes=None):
    path = bench.place_test("new_case", near)
    return bench.run_tests(TestRequest(path, {path: text, **(changes or {})}))


@pytest.fixture(scope="module")
def monorepo(install_monorepo):
    build = "esbuild src/index.ts --outdir=dist --format=esm --sourcemap"
    return install_monorepo(
        {
            ".gitignore": "node_modules\ndist\n.turbo\n",
            "package.json": manifest(
                name="root",
                packageManager=f"{PNPM}+sha512.0",
                devDependencies={"turbo": "2.5.8", "esbuild": "0.25.10"},
            ),
            "pnpm-workspace.yaml": "packages: [packages/*]\n",
            "turbo.json": '{"tasks": {"build": {"outputs": ["dist/**"]}}}',
            "packages/core/package.json": manifest(
                name="@demo/core",
                type="module",
                exports="./dist/index.js",
                scripts={"build": build},
            ),
            "packages/core/src/index.ts": DOUBLE,
            "packages/app/package.json": manifest(
                name="@demo/app",
                type="module",
                main="index.js",
                scripts={"test": "node --test"},
                dependencies={"@demo/core": "workspace:*"},
            ),
            "packages/app/index.js": """
                import { double } from "@demo/core";
                export function quadruple(amount) {
                  return double(double(amount));
                }
            """,
            "packages/site/package.json": manifest(name="site", scripts={"build": "exit 1"}),
        }
    )


def test_a_monorepo_gets_its_own_pnpm_and_builds_only_its_libraries(monorepo):
    assert monorepo.run(["pnpm", "--version"]).output == "10.18.0\n"
    assert monorepo.project.setup == (
        f"npm install --global {PNPM}",
        "pnpm install --no-frozen-lockfile --config.dangerously-allow-all-builds=true",
        "pnpm exec turbo run build --continue --filter=./packages/core",
    )
    assert monorepo.project.dependencies == {"turbo": "2.5.8", "esbuild": "0.25.10"}


def test_built_code_is_traced_back_to_its_source(monorepo):
    run = run_new(monorepo, TEST, "packages/app/index.js")
    assert " ".join(run.command) == "pnpm --dir=packages/app exec node --test test/new-case.test.js"
    assert run.case("quadruples").lines == {
        "packages/app/index.js": {2, 3},
        "packages/core/src/index.ts": {3, 4, 7},
    }
    innermost = run.case("throws").failure.frames[-1]
    assert (innermost.path, innermost.line) == ("packages/core/src/index.ts", 5)


def test_a_throwaway_fix_is_built_before_the_test(monorepo):
    def run_with(source):
        changes = {"packages/core/src/index.ts": source}
        return run_new(monorepo, TEST, "packages/app/index.js", changes)

    assert run_with(DOUBLE.replace("* 3", "* 2")).case("quadruples").outcome == "passed"
    assert run_with("export {").problem == "the project could not be built with the changed files"


def test_a_built_package_follows_its_source_with_no_new_install(monorepo, install_monorepo):
    fixed = install_monorepo({"packages/core/src/index.ts": DOUBLE.replace("* 3", "* 2")})
    assert environment(fixed) == environment(monorepo)
    assert "packages/app/index.js" not in monorepo.checkout.build_reads
    runs = (run_new(bench, TEST, "packages/app/index.js") for bench in (monorepo, fixed))
    assert [run.case("quadruples").outcome for run in runs] == ["failed", "passed"]


def test_a_prepare_script_that_builds_is_no_part_of_the_install(install):
    scripts = {"prepare": "mkdir -p build && cp source.js build/"}
    text = manifest(packageManager=BUN, dependencies={"is-number": "7"}, scripts=scripts)
    old = install({"package.json": text, "source.js": "old"})
    bench = install({"source.js": "new"})
    assert environment(bench) == environment(old)
    assert bench.run(["cat", "build/source.js", "package.json"]).output == f"new{text}"


def test_pnpm_builds_a_native_module_that_an_old_lockfile_never_approved(install):
    files = {
        "package.json": manifest(packageManager=PNPM, dependencies={"addon": "file:addon"}),
        "addon/package.json": manifest(name="addon", version="1.0.0", main="build/Release/a.node"),
        "addon/binding.gyp": '{"targets": [{"target_name": "a", "sources": ["a.c"]}]}',
        "addon/a.c": "#include <node_api.h>\nNAPI_MODULE_INIT() { return exports; }\n",
    }
    assert install(files).run(["node", "-p", 'require("addon")']).output == "{}\n"


@pytest.mark.parametrize(
    ("named", "lockfile", "frozen"),
    [
        ("", "package-lock.json", "npm ci"),
        (PNPM, "pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
        ("yarn@1.22.22", "yarn.lock", "yarn install --frozen-lockfile"),
        ("yarn@4.9.2", "yarn.lock", "yarn install --immutable"),
        (BUN, "bun.lock", "bun install --frozen-lockfile"),
    ],
)
def test_a_lockfile_holds_an_old_version(install, named, lockfile, frozen):
    def files(wanted):
        manager = {"packageManager": named} if named else {}
        return {
            "package.json": manifest(name="root", private=True, workspaces=["app"], **manager),
            "pnpm-workspace.yaml" if "pnpm" in named else "README.md": "packages: [app]\n",
            "app/package.json": manifest(
                name="app",
                version="1.0.0",
                scripts={"test": "node --test"},
                dependencies={"is-number": wanted},
                peerDependencies={"ms": ">=2.0.0 <2.1", "isarray": "*"},
                peerDependenciesMeta={"ms": {"optional": True}, "isarray": {"optional": True}},
            ),
        }

    # What the lockfile would say, had the open range been resolved before 7.0.0 came out.
    bounded = install(files(">=6.0.0 <7"))
    assert not bounded.project.is_locked
    lock = bounded.checkout.read(f"{REPO}/{lockfile}").replace(">=6.0.0 <7", ">=6.0.0")

    bench = install(files(">=6.0.0") | {lockfile: lock}, wanted=("ms", "left-pad"))
    assert bench.project.setup[-2].startswith(frozen)
    assert bench.project.setup[-1].endswith(" 'ms@>=2.0.0 <2.1'")
    assert bench.project.extras == ("ms",)
    assert bench.project.dependencies.items() >= {"is-number": "6.0.0", "ms": "2.0.0"}.items()
    assert "isarray" not in bench.project.dependencies or "pnpm" in named  # It installs every peer.
    assert (bench.project.lockfile, bench.project.is_locked) == (lockfile, True)
    run = run_new(bench, USES_DEPENDENCY, "app/index.js")
    assert run.tally == "1 passed", run.output


def test_a_lockfile_that_is_out_of_date_names_the_remedy(install):
    lock = manifest(lockfileVersion=3, packages={"": {}})
    files = {"package.json": manifest(dependencies={"is-number": "7"}), "package-lock.json": lock}
    with pytest.raises(InstallError) as raised:
        install(files)
    assert raised.value.problem == "`package-lock.json` does not match `package.json`."
    assert "`toolchain.install`" in raised.value.remedy
    assert "Missing: is-number@7.0.0" in raised.value.output


def test_a_locked_package_that_left_the_registry_gives_way_with_a_note(install):
    wanted = {"dependencies": {"is-number": "^6"}}
    gone = {"": wanted, "node_modules/is-number": {"version": "6.0.999"}}
    lock = manifest(lockfileVersion=3, packages=gone)
    project = install({"package.json": manifest(**wanted), "package-lock.json": lock}).project
    assert (project.dependencies, project.is_locked) == ({"is-number": "6.0.0"}, False)
    assert "left its registry" in project.notes[0]


def test_a_failing_install_script_is_left_out_with_a_note_and_spoils_no_other(install):
    wanted = {"dependencies": {"good": "file:good"}, "scripts": {"postinstall": "exit 1"}}
    good = manifest(name="good", version="1.0.0", scripts={"install": "echo made > binary"})
    files = {".npmrc": "install-links=true", "good/package.json": good}
    bench = install(files | {"package.json": manifest(name="bad", **wanted)})
    assert bench.project.setup == ("npm install --ignore-scripts", "npm rebuild good")
    assert bench.project.notes == (
        "An install script failed, and the project was installed without those of `bad`.",
    )
    assert bench.run(["cat", "node_modules/good/binary"]).output == "made\n"


def test_a_build_that_makes_nothing_is_an_install_error(install):
    text = manifest(main="dist/index.js", scripts={"build": "echo no compiler && exit 1"})
    with pytest.raises(InstallError, match="`npm run build` failed") as raised:
        install({"package.json": text})
    assert "no compiler" in raised.value.output
    assert "`toolchain.build`" in raised.value.remedy


def test_without_turbo_each_package_is_built_after_those_that_it_needs(install):
    def package(name, build, **fields):
        return manifest(name=name, version="1.0.0", main="out", scripts={"build": build}, **fields)

    files = {
        "package.json": package("root", "cp a/out out", workspaces=["a", "b"]),
        "a/package.json": package("a", "cp ../b/out out", dependencies={"b": "*"}),
        "b/package.json": package("b", "echo built > out"),
    }
    assert install(files).run(["cat", "out"]).output == "built\n"


def test_configured_commands_replace_the_detected_steps_and_follow_a_bisection(install):
    text = manifest(main="out.js", scripts={"build": "exit 1"}, dependencies={"a": "file:missing"})
    files = {"package.json": text, "source.js": "old"}
    commands = {"install": "touch installed", "build": "cp source.js out.js"}
    old = install(files, **commands)
    assert old.project.setup == tuple(commands.values())
    new = install({"source.js": "new"}, **commands)
    assert environment(new) == environment(old)
    assert new.run(["cat", "installed", "out.js"]).output == "new"
    assert environment(install({"package.json": "{}"}, **commands)) != environment(old)


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    with installing(tmp_path_factory.mktemp("bare")) as install:
        yield install({"package.json": manifest(engines={"node": "<5"}), ".nvmrc": "v4.2\n"})


def test_a_missing_node_version_is_noted(bare):
    project = bare.project
    assert project.notes == (
        f"`.nvmrc` asks for Node 4.2, but {project.runtime} was used.",
        f"`package.json` asks for Node `<5`, but {project.runtime} was used.",
    )


def test_a_version_managers_node_is_mounted_without_its_settings(install, tmp_path, monkeypatch):
    real = Path(shutil.which("node")).resolve()
    prefix = tmp_path / "nvm/versions/node/v99.0.0"
    for folder in ("bin", "etc"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "etc/npmrc").write_text("_authToken=secret")
    (prefix / "bin/npm").touch()
    shutil.copy(real, prefix / "bin/real")
    (prefix / "bin/node").write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo v99.0.0 || exec "${0%/*}/real" "$@"\n'
    )
    subprocess.run(["chmod", "-R", "a+rx", prefix], check=True)
    monkeypatch.setenv("NVM_DIR", str(tmp_path / "nvm"))

    bench = install({"package.json": manifest(engines={"node": ">=99"})})
    assert (bench.project.runtime, bench.project.notes) == ("Node 99.0.0", ())
    assert bench.run(["sh", "-c", 'ls "$(dirname "$(command -v node)")/.."']).output == "bin\n"
    assert run_new(bench, 'require("node:test")("a", () => {});').tally == "1 passed"

    assert install({"package.json": "{}"}).project.runtime != "Node 99.0.0"
    assert install({}, runtime="v99.1").project.runtime == "Node 99.0.0"
    for fields in ({"volta": {"node": "99"}}, {"devEngines": {"runtime": [NODE_99]}}):
        assert install({"package.json": manifest(**fields)}).project.runtime == "Node 99.0.0"
    own = subprocess.run([real, "--version"], capture_output=True, text=True).stdout
    pinned = install({"package.json": "{}", ".nvmrc": own}, runtime="99")
    assert pinned.project.runtime != "Node 99.0.0"


def test_a_manager_that_cannot_run_on_this_node_gives_way_to_an_earlier_one(install):
    bench = install({"package.json": manifest(packageManager="pnpm@11.1.0")})
    used = bench.run(["pnpm", "--version"]).output.strip()
    can_run = versions.parse(bench.project.runtime) >= (22, 13)
    assert used.startswith("11.1.0" if can_run else "10.")
    assert (f"so pnpm {used} was used." in "".join(bench.project.notes)) != can_run


def test_two_installs_at_once_fetch_a_manager_once(tmp_path):
    def start(target):
        target.mkdir()
        script = helpers.MOUNT.source / "install-manager.sh"
        argv = ["sh", script, "semver", "7.7.2", "7", tmp_path / "kept", target]
        return subprocess.Popen(["env", f"npm_config_cache={target}-cache", *argv], cwd=target)

    assert [each.wait() for each in [start(tmp_path / "a"), start(tmp_path / "b")]] == [0, 0]
    assert len(list(tmp_path.glob("?/bin/semver"))) == 2
    assert len(list(tmp_path.glob("?-cache"))) == 1


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("process.exit(0)", "the process ended in the middle of a test"),
        ('process.on("exit", () => process.exit(1))', "the runner failed outside any test"),
    ],
)
def test_a_process_that_ends_badly_is_no_pass(bare, body, problem):
    text = f'require("node:test")("a", () => {{ {body} }});'
    assert run_new(bare, text).problem == problem


def test_a_recorder_that_fails_is_named_as_verdicts_own_fault(install, monkeypatch):
    monkeypatch.setattr(suite, "HELPERS", "/verdict/missing")
    run = run_new(install({"package.json": "{}"}), 'require("node:test")("a", () => 1n + 1);')
    assert run.problem == suite.RECORDER_FAULT
    assert "/verdict/missing" in run.output
