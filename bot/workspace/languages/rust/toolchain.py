"""Installs a crate or a Cargo workspace, and runs its tests."""

import posixpath
import re
import time
from dataclasses import replace

from bot.config.options import PATH, ToolchainConfig
from bot.workspace import layout
from bot.workspace.checkout import CACHE, ENV, WARM, Checkout, inside
from bot.workspace.languages import commands, compilers
from bot.workspace.languages.protocol import Features, InstallError, Project, TestRequest, Wanted
from bot.workspace.languages.rust import compiler
from bot.workspace.languages.rust.crates import Crate, crate_around, crates_of
from bot.workspace.languages.rust.suite import TOOLS_VARIABLE, run_file
from bot.workspace.results import TestRun
from bot.workspace.tree import Tree

_HOME = f"{ENV}/cargo"
# Tests have no cache, so the archives are copied, under the lock that Cargo itself takes.
_FETCH = f"""
mkdir -p {CACHE}/cargo {_HOME}
CARGO_HOME={CACHE}/cargo CARGO_NET_RETRY=1 cargo fetch
for part in registry/index registry/cache git/db; do (
    cd {CACHE}/cargo
    [ ! -d $part ] || flock .package-cache cp -a --parents $part {_HOME}
) done
cargo fetch --offline
"""
# Cargo goes by times of change, and a file that is put over the checkout is newer than its build.
_BUILD_ENV = {
    "CARGO_TARGET_DIR": f"{WARM}/cargo",
    "CARGO_INCREMENTAL": "0",
    # Enough for a backtrace with lines, whatever the project's own profiles say.
    "CARGO_PROFILE_DEV_DEBUG": "1",
    "CARGO_PROFILE_TEST_DEBUG": "1",
}
# Unlike RUSTFLAGS, a wrapper leaves the project's own flags and its dependencies as they are.
_WRAPPER = f"{ENV}/rustc-with-coverage"
_INSTRUMENT = '#!/bin/sh\nexec "$@" -C instrument-coverage\n'
_NO_LINES = "No LLVM tools match this Rust, so Verdict can't tell which lines a test ran."
_WARM_SECONDS = 1100
_TIMED_OUT = 124
_LOCKED = re.compile(r'^name = "(.+)"\nversion = "(.+)"\nsource = ', re.MULTILINE)


class RustToolchain:
    def __init__(self, tree: Tree, folder: str, config: ToolchainConfig) -> None:
        self._tree = tree
        self._folder = folder
        self._config = config
        self._crates = crates_of(tree, folder)
        self._lockfile = posixpath.join(folder, "Cargo.lock")

    def declared(self) -> Project:
        return Project(
            language="rust",
            runtime="",
            runner="custom" if self._config.test else "cargo test",
            modules=tuple(crate.name for crate in self._crates),
            lockfile="Cargo.lock" if self._lockfile in self._tree else None,
            is_locked=self._lockfile in self._tree and not self._config.install,
        )

    def optional_features(self) -> Features:
        """A test asks for the features that it needs, with `#![cfg(feature = ...)]`."""
        return {}

    def install(self, checkout: Checkout, wanted: Wanted) -> Project:
        config, version = self._config, compiler.provide(checkout, wanted)
        checkout.env["CARGO_HOME"] = _HOME
        if config.install:
            commands.run_configured(checkout, "install", config.install)
        elif not (done := checkout.setup(commands.shell(_FETCH))).ok:
            remedy = "Let it reach the registry that the log names, or commit `cargo vendor`."
            raise compilers.download_error(done.output, "Cargo's registry", remedy)
        checkout.env["CARGO_NET_OFFLINE"] = "true"
        if config.build:
            commands.run_configured(checkout, "build", config.build)
        if not config.test:  # The project's own command expects its own `target` folder.
            checkout.env |= _BUILD_ENV
            _instrument(checkout)
        return replace(
            self.declared(),
            runtime=f"Rust {version}",
            setup=tuple(filter(None, (config.install, config.build))),  # Cargo does all the rest.
            dependencies=dict(_LOCKED.findall(checkout.read(inside(self._lockfile)) or "")),
        )

    def attach(self, checkout: Checkout, project: Project) -> None:
        """All that tests need is in the checkout's variables."""

    def warm_up(self, checkout: Checkout) -> None:
        """Each crate by itself, since the features of its dependencies depend on the choice.

        Raises `InstallError` if nothing compiles.
        """
        end = time.monotonic() + _WARM_SECONDS

        def compiles(folder: str, *options: str) -> bool:
            if (left := int(end - time.monotonic())) < 1:
                return True
            done = checkout.inspect(["timeout", str(left), "cargo", *options], cwd=inside(folder))
            return done.exit_code in (0, _TIMED_OUT)

        worked = [compiles(c.folder, "test", "--no-run", *_a_target(c)) for c in self._crates]
        if not any(worked) and not compiles(self._folder, "build"):
            remedy = (
                "Install what the log names on the worker, or give the missing step as "
                f"`toolchain.build` in `{PATH}`."
            )
            log = commands.useful_end(checkout.log[-1])
            raise InstallError("The project does not compile.", remedy, log)

    def place_test(self, stem: str, near: str | None) -> str:
        largest = max(self._crates, key=lambda crate: len(crate.files.paths), default=None)
        crate = (crate_around(self._tree, near) if near else None) or largest
        # Cargo runs an example's tests too, and finds it where it finds no new test.
        pattern = "examples/{}_test.rs" if crate and not crate.finds_new_tests else "tests/{}.rs"
        folder = crate.folder if crate else self._folder
        paths = (posixpath.join(folder, pattern.format(n)) for n in commands.numbered(stem, "_"))
        taken = {*self._tree.paths, *(f"{each}.rs" for each in self._tree.folders)}
        return next(path for path in paths if path not in taken)

    def recorder(self, request: TestRequest) -> None:
        """Nothing can be added to another command's `cargo test`."""

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        return run_file(checkout, request)


def _instrument(checkout: Checkout) -> None:
    if not (tools := compiler.coverage_tools(checkout)):
        checkout.notes.append(_NO_LINES)
        return
    checkout.inspect(["sh", "-ec", 'printf %s "$1" >$0; chmod +x $0', _WRAPPER, _INSTRUMENT])
    checkout.env |= {
        "RUSTC_WORKSPACE_WRAPPER": _WRAPPER,
        "LLVM_PROFILE_FILE": "/tmp/%p.profraw",  # Or build scripts leave theirs in the repository.
        TOOLS_VARIABLE: tools,
    }


def _a_target(crate: Crate) -> tuple[str, ...]:
    """One that needs what a new test will need: the crate itself, and all its dependencies."""
    tests = (path for path in layout.test_files(crate.files) if path.startswith("tests/"))
    targets = (crate.target_of(path) for path in tests if path.endswith(".rs"))
    return next((each for each in targets if each and not each.features), crate.main_target).options
