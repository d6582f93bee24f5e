"""Installs a Go module or workspace, and runs its tests."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.config.options import ToolchainConfig
from bot.workspace import layout
from bot.workspace.checkout import CACHE, ENV, OUT, WARM, Checkout, Scratch
from bot.workspace.languages import commands, compilers
from bot.workspace.languages.compiled import RESULTS, SCRIPT, CompiledTests, EndedTest
from bot.workspace.languages.coverage import read_lines
from bot.workspace.languages.go import compiler, modules
from bot.workspace.languages.go.grammar import GRAMMAR
from bot.workspace.languages.go.results import read_case
from bot.workspace.languages.paths import Locator
from bot.workspace.languages.protocol import Features, Project, TestRequest, Wanted
from bot.workspace.results import CaseResult, TestRun
from bot.workspace.tree import Tree

_DOWNLOADS = f"{CACHE}/go"
_PROGRAM = f"{OUT}/package.test"
# The run with no test shows which lines belong to the package's start-up.
_SCRIPT = f"""
run_one() {{
    {_PROGRAM} -test.v -test.paniconexit0 -test.run="^$1\\$" -test.coverprofile="$2/coverage"
}}
run_one "" {RESULTS} >/dev/null 2>&1
for name; do echo "$name"; done | run_each
"""
# With `true` in place of each test program, everything is compiled and nothing is run.
_WARM_UP = """
tested=$(go list -e -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' $PATTERNS)
timeout 900 go test -exec=true -ldflags=-w "$@" ${tested:-testing/iotest}
"""
_CONSTRAINT = re.compile(r"^//go:build (.*)", re.MULTILINE)
# Go sets these tags by itself, where they hold.
_BUILT_IN_TAG = re.compile(
    r"aix|android|darwin|dragonfly|\w+bsd|illumos|ios|js|linux|plan9|solaris|unix|wasip1|windows"
    r"|386|amd64|arm|\w+64\w*|mips\w*|s390x|wasm|cgo|gc|gccgo|race|ignore|go\w*\..*"
)


class GoToolchain:
    def __init__(self, tree: Tree, folder: str, config: ToolchainConfig) -> None:
        self._tree = tree
        self._folder = folder
        self._config = config
        self._modules = modules.modules_of(tree, folder)
        self._patterns = [f"{module.path}/..." for module in self._modules]
        self._flags = ("-vet=off", "-covermode=count", f"-coverpkg={','.join(self._patterns)}")
        self._is_left_out = modules.is_left_out(tree, folder)

    def declared(self) -> Project:
        return Project(
            language="go",
            runtime="",
            runner="custom" if self._config.test else "go test",
            modules=tuple(module.path for module in self._modules),
            lockfile="go.sum" if posixpath.join(self._folder, "go.sum") in self._tree else None,
            dependencies={k: v for module in self._modules for k, v in module.requires.items()},
            is_locked=not self._config.install,  # A `go.mod` names exact versions.
        )

    def optional_features(self) -> Features:
        return {}

    def install(self, checkout: Checkout, wanted: Wanted) -> Project:
        project, config = self.declared(), self._config
        version = compiler.provide(checkout, wanted)
        checkout.env |= {"GOCACHE": f"{WARM}/go", "GOMODCACHE": f"{ENV}/go"}
        checkout.env |= {"GOWORK": "off"} if self._is_left_out else {}
        if config.install:
            commands.run_configured(checkout, "install", config.install)
        elif modules.is_vendored(self._tree, self._folder):
            checkout.env["GOFLAGS"] = "-mod=vendor"
        elif project.dependencies:
            _download(checkout)
        checkout.env["GOPROXY"] = "off"
        if config.build:
            commands.run_configured(checkout, "build", config.build)
        setup = tuple(filter(None, (config.install, config.build)))  # `go test` does all the rest.
        return replace(project, runtime=f"Go {version}", setup=setup)

    def attach(self, checkout: Checkout, project: Project) -> None:
        """All that tests need is in the checkout's variables."""

    def warm_up(self, checkout: Checkout) -> None:
        """Go's cache goes by content, so it holds at every commit."""
        env = {"PATTERNS": " ".join(self._patterns)}
        checkout.inspect(["sh", "-c", _WARM_UP, "warm-up", *self._flags], env=env)

    def place_test(self, stem: str, near: str | None) -> str:
        if near and near.endswith(".go"):
            folder = posixpath.dirname(near)
        else:
            own = self._tree.below(self._folder)
            files = [*layout.test_files(own), *layout.source_files(own)]
            folders = Counter(posixpath.dirname(path) for path in files if path.endswith(".go"))
            folder = posixpath.join(self._folder, max(folders, key=folders.__getitem__, default=""))
        paths = (posixpath.join(folder, f"{name}_test.go") for name in commands.numbered(stem, "_"))
        return next(path for path in paths if path not in self._tree)

    def recorder(self, request: TestRequest) -> None:
        """Nothing can be added to another command's `go test`."""

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        text, folder = commands.source_of(self._tree, request), posixpath.dirname(request.path)
        only = {name.partition("/")[0] for name in request.only}
        names = [name for name in GRAMMAR.tests(text) if not only or name in only]
        tags, own = _tags(text), {*self._tree.paths, *request.placed}
        locator = Locator(self._tree, request.placed, request.path)

        def read(scratch: Scratch, tests: Sequence[EndedTest]) -> Iterator[CaseResult]:
            start_up = scratch.read(f"{RESULTS}/coverage") or ""
            for ended in tests:
                if case := read_case(ended, folder, own):
                    yield replace(case, lines=read_lines(ended.coverage, locator, start_up))

        alone = ("env", "GOWORK=off") if self._is_left_out else ()
        return CompiledTests(
            command=(*alone, "go", "test", "-count=1", *tags, "-run", f"^({'|'.join(names)})$"),
            folder=folder,
            compile=("go", "test", "-c", "-o", _PROGRAM, "-ldflags=-w", *tags, *self._flags),
            start=("sh", SCRIPT, *names),
            script=_SCRIPT,
            env={},
            read=read,
        ).run(checkout, request)


def _download(checkout: Checkout) -> None:
    """Into the repository's cache, and from there into the environment, since tests have none."""
    command, writable = ["go", "mod", "download"], {"GOFLAGS": "-modcacherw"}
    done = checkout.setup(command, env=writable | {"GOMODCACHE": _DOWNLOADS})
    if done.ok:
        from_cache = {"GOPROXY": f"file://{_DOWNLOADS}/cache/download", "GOSUMDB": "off"}
        done = checkout.setup(command, env=writable | from_cache, network=False)
    if not done.ok:
        remedy = "Set `GOPROXY` on the worker to one that it can reach, or commit `go mod vendor`."
        raise compilers.download_error(done.output, "Go's module proxy", remedy)


def _tags(text: str) -> tuple[str, ...]:
    """The option without which Go would leave this file out."""
    words = re.findall(r"(?<![!\w.])[\w.]+", " ".join(_CONSTRAINT.findall(text)))
    tags = [word for word in words if not _BUILT_IN_TAG.fullmatch(word)]
    return (f"-tags={','.join(tags)}",) if tags else ()
