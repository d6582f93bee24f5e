"""Which test runner serves a package, and the command that runs one file with it."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.workspace.languages.javascript.helpers import HELPERS
from bot.workspace.languages.javascript.managers import Manager
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.tree import Tree

RunnerName = Literal["vitest", "jest", "mocha", "node"]

_CONFIG_FILES: dict[RunnerName, str] = {
    "vitest": r"vite(st)?\.(config|workspace)\.\w+",
    "jest": r"jest\.config\.\w+",
    "mocha": r"\.mocharc(\.\w+)?|test/mocha\.opts",
}
# The options of a test script that a single file needs too. True: it takes a value.
_LOADERS = dict.fromkeys(("-r", "--require", "--import", "--loader", "--experimental-loader"), True)
_CONFIG = dict.fromkeys(("-c", "--config"), True)
_KEPT_OPTIONS: dict[RunnerName, dict[str, bool]] = {
    "vitest": _CONFIG | {"--environment": True, "--globals": False, "--dom": False},
    "jest": _CONFIG | {"--env": True, "--rootDir": True, "--preset": True},
    "mocha": _LOADERS
    | dict.fromkeys(("--config", "--opts", "--ui", "-u", "--timeout", "-t", "--compilers"), True)
    | {"--file": True, "--node-option": True, "-n": True, "--exit": False},
    "node": _LOADERS
    | {"--conditions": True, "--expose-gc": False, "--experimental-test-module-mocks": False}
    | {"--experimental-strip-types": False, "--experimental-transform-types": False},
}
_RECORDING = {
    "vitest": ["--reporter=default", f"--reporter={HELPERS}/vitest-reporter.mjs"],
    "jest": [f"--testRunner={HELPERS}/jest.cjs", "--runInBand", "--no-watchman"],
    "mocha": ["--require", f"{HELPERS}/mocha.cjs"],
    "node": [],
}
_SCRIPT_CALLERS = ("npm", "pnpm", "yarn", "run-s", "run-p", "npm-run-all")
_VM_MODULES = "--experimental-vm-modules"


@dataclass(frozen=True)
class NodeRunner:
    name: RunnerName
    home: Package  # It runs in this package's folder.
    options: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    configuration: str = ""  # The text of its settings, wherever the package keeps them.

    @property
    def recording_options(self) -> list[str]:
        """What is added to a maintainer's command, so that the run is recorded."""
        is_parallel = self.name == "mocha" and "parallel" in self.configuration
        return [*_RECORDING[self.name], *(["--no-parallel"] if is_parallel else [])]

    def command(self, manager: Manager, path: str, only: Sequence[str]) -> list[str]:
        """What runs the test file at `path`, from the repository's root. `env` is not in it."""
        file = posixpath.relpath(path, self.home.folder or ".")
        file = f"./{file}" if file.startswith("-") else file
        # Runners match the titles of the enclosing suites and the test's own, joined by spaces.
        titles = "|".join(re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name) for name in only)
        name_option = {"node": "--test-name-pattern", "mocha": "--grep"}.get(self.name)
        chosen = [f"{name_option or '--testNamePattern'}=(^| )({titles})$"] if only else []
        start = manager.run_program(self.home, self.name)
        # A threshold for the whole suite would fail any single file.
        covers = "coverage" in self.configuration.lower()
        match self.name:
            case "vitest":
                no_coverage = ["--coverage.enabled=false"] if covers else []
                return [*start, "run", *self.options, *no_coverage, *chosen, file]
            case "jest":
                no_coverage = ["--coverage=false"] if covers else []
                return [*start, *self.options, *no_coverage, *chosen, "--runTestsByPath", file]
            case "mocha":
                # Mocha adds the files that its settings list to those on the command line.
                lists_files = re.search(r"""\bspec["']?\s*:""", self.configuration)
                alone = ["--ignore=**/*", "--file"] if lists_files else []
                return [*start, *self.options, *chosen, *alone, file]
            case "node":
                start = start if self.home.folder or manager.is_berry else ["node"]
                return [*start, *self.options, "--test", *chosen, file]


def choose(
    tree: Tree, packages: Packages, package: Package, command: str | None = None
) -> NodeRunner:
    """The runner that `command` starts, or the package's own, or the root's, or else Node's."""
    if runner := started_by(tree, packages.root, command or ""):
        return runner
    # A script may count on a runner that its author has installed globally.
    available = {"node", *(name for other in packages.all for name in other.manifest.requirements)}
    for home in (package, packages.root):
        runner = _scripted(tree, home) or _installed(tree, home, packages.root)
        if runner and runner.name in available:
            return runner
    return NodeRunner("node", packages.root)


def started_by(tree: Tree, package: Package, command: str) -> NodeRunner | None:
    """The runner that shell lines can be seen to start, perhaps through the package's scripts."""
    for words in _commands({**package.manifest.scripts, "": command}, "", frozenset()):
        if found := _find_runner(words):
            name, start = found
            env = dict(w.split("=", 1) for w in words[:start] if re.match(r"\w+=[^$`]*$", w))
            if name == "jest" and _VM_MODULES in words:
                env["NODE_OPTIONS"] = _VM_MODULES
            options = list(_kept_options(words[start + 1 :], _KEPT_OPTIONS[name]))
            if words[start] == "tsx":
                options = ["--import", "tsx", *options]
            return NodeRunner(name, package, options, env, _settings(tree, package, name, options))
    return None


def _scripted(tree: Tree, package: Package) -> NodeRunner | None:
    scripts = package.manifest.scripts
    names = sorted(name for name in scripts if re.match(r"(test|unit)s?\b", name))
    names.sort(key=lambda name: (name != "test", "unit" not in name))
    return next(filter(None, (started_by(tree, package, scripts[name]) for name in names)), None)


def _installed(tree: Tree, package: Package, root: Package) -> NodeRunner | None:
    for name in _CONFIG_FILES:
        settings = _settings(tree, package, name)
        is_shared = settings and name in root.manifest.requirements
        if name in package.manifest.requirements or is_shared:
            return NodeRunner(name, package, configuration=settings)
    return None


def _commands(scripts: Mapping[str, str], name: str, seen: frozenset[str]) -> Iterator[list[str]]:
    """The words of each command of a script, and of the scripts that it calls."""
    for command in re.split(r"&&|\|\||[;\n]", scripts[name].replace("\\\n", " ")):
        try:
            words = shlex.split(command)
        except ValueError:
            continue
        called = [word for word in words[1:] if word in scripts and word not in {name, *seen}]
        if called and any(word in _SCRIPT_CALLERS for word in words):
            for other in called:
                yield from _commands(scripts, other, seen | {name})
        else:
            yield words


def _find_runner(words: list[str]) -> tuple[RunnerName, int] | None:
    programs = [posixpath.basename(word).lstrip("_").removesuffix(".js") for word in words]
    for name in _CONFIG_FILES:
        if name in programs:
            return name, programs.index(name)
    for program in ("node", "tsx"):
        if program in programs and "--test" in words:
            return "node", programs.index(program)
    return None


def _kept_options(words: list[str], kept: Mapping[str, bool]) -> Iterator[str]:
    for index, word in enumerate(words):
        option, has_value, _ = word.partition("=")
        if option in kept:
            yield from words[index : index + (2 if kept[option] and not has_value else 1)]


def _settings(tree: Tree, package: Package, name: RunnerName, options: Sequence[str] = ()) -> str:
    if name == "node":
        return ""
    named = {package.path(option.rpartition("=")[2]) for option in options}
    usual = re.compile(re.escape(posixpath.join(package.folder, "")) + f"({_CONFIG_FILES[name]})")
    texts = tree.read_many(path for path in tree.paths if path in named or usual.fullmatch(path))
    inline = {"jest": package.manifest.jest, "mocha": package.manifest.mocha}.get(name)
    return "\n".join([*texts.values(), *([str(inline)] if inline else [])])
