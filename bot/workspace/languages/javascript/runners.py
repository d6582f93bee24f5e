"""Which test runner serves a package, and the command that runs one file with it."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from bot.workspace import layout, workflows
from bot.workspace.languages.javascript import manager_choice
from bot.workspace.languages.javascript.managers import Manager
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.tree import Tree

RunnerName = Literal["vitest", "jest", "mocha", "node", "bun"]

# Where a test gets `describe` and `it`. The other runners make them global.
MODULES: Mapping[str, str] = {"vitest": "vitest", "node": "node:test", "bun": "bun:test"}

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
    "bun": _LOADERS
    | dict.fromkeys(
        ("--preload", "--timeout", "--conditions", "--env-file", "--environment"), True
    ),
    "node": _LOADERS
    | {"--conditions": True, "--expose-gc": False, "--experimental-test-module-mocks": False}
    | {"--experimental-strip-types": False, "--experimental-transform-types": False},
}
_SCRIPT_CALLERS = ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all")
# In CI, such a line runs other packages' scripts, or has a part that is worked out there.
_HAS_MEMBERS = re.compile(r"\b(projects|workspace)\W{0,3}:")
_NOT_PLAIN = re.compile(
    r"\$| (-[rFwC]|--(recursive|filter|workspaces?|dir|cwd|prefix)|workspaces?)\b"
)
_VM_MODULES = "--experimental-vm-modules"


@dataclass(frozen=True)
class NodeRunner:
    name: RunnerName
    home: Package  # It runs in this package's folder.
    options: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    configuration: str = ""  # The text of its settings, wherever the package keeps them.

    @property
    def is_built_in(self) -> bool:
        return self.name in ("node", "bun")

    @property
    def compiles(self) -> bool:
        """Whether it runs TypeScript and `import` with nothing else set up."""
        return self.name in ("vitest", "bun")

    def command(self, manager: Manager, path: str, only: Sequence[str]) -> list[str]:
        """What a maintainer types in the project's folder to run `path`. `env` is not in it."""
        is_plain = self.name == "node" and not (self.home.is_member or manager.is_berry)
        start = ["node"] if is_plain else manager.run_program(self.home, self.name)
        return [*start, *self.arguments(path, only)]

    def arguments(self, path: str, only: Sequence[str]) -> list[str]:
        file = posixpath.relpath(path, self.home.folder or ".")
        # Bun takes any other argument for a part of several files' names.
        file = f"./{file}" if file.startswith("-") or self.name == "bun" else file
        # Runners match the titles of the enclosing suites and the test's own, joined by spaces.
        titles = "|".join(re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name) for name in only)
        name_option = "--test-name-pattern" if self.is_built_in else "--testNamePattern"
        name_option = "--grep" if self.name == "mocha" else name_option
        chosen = [f"{name_option}=(^| )({titles})$"] if only else []
        # A threshold for the whole suite would fail any single file.
        covers = "coverage" in self.configuration.lower()
        match self.name:
            case "vitest":
                no_coverage = ["--coverage.enabled=false"] if covers else []
                checks_types = re.search(r"typecheck\W*:[^}]*enabled", self.configuration)
                no_types = ["--typecheck.enabled=false"] if checks_types else []
                return ["run", *self.options, *no_coverage, *no_types, *chosen, file]
            case "jest":
                no_coverage = ["--coverage=false"] if covers else []
                return [*self.options, *no_coverage, *chosen, "--runTestsByPath", file]
            case "mocha":
                # Mocha adds the files that its settings list to those on the command line.
                lists_files = re.search(r"""\bspec["']?\s*:""", self.configuration)
                alone = ["--ignore=**/*", "--file"] if lists_files else []
                return [*self.options, *chosen, *alone, file]
            case "node":
                return [*self.options, "--test", *chosen, file]
            case "bun":
                return ["test", *self.options, *chosen, file]


def choose(
    tree: Tree, packages: Packages, package: Package, command: str | None = None
) -> NodeRunner:
    """The runner that `command` starts, or the package's own, or the root's, or the runtime's."""
    root = packages.root
    if runner := started_by(tree, root, command or ""):
        return runner
    # A script may count on a runner that its author has installed globally.
    available = {"node", "bun", *(name for p in packages.all for name in p.manifest.requirements)}
    for runner in _candidates(tree, package, root):
        if runner and runner.name in available:
            return runner
    tests = (path for path in tree.paths if package.holds(path) and layout.holds_tests(path))
    texts = "".join(tree.read_many(islice(tests, 5)).values())
    is_silent = MODULES["node"] not in texts
    if MODULES["bun"] in texts or (
        is_silent and manager_choice.choose(tree, packages).name == "bun"
    ):
        return NodeRunner("bun", package, configuration=_settings(tree, package, "bun"))
    return NodeRunner("node", root)


def _candidates(tree: Tree, package: Package, root: Package) -> Iterator[NodeRunner | None]:
    in_own_folder, shared = _in_ci(tree, package), _in_ci(tree, root)
    script, own = _scripted(tree, package), _installed(tree, package, root)
    # CI is known to work, and a member's script that CI never calls is not.
    if shared and not in_own_folder and _HAS_MEMBERS.search(shared.configuration):
        yield shared if (script or own or shared).name == shared.name else None
    yield script
    yield in_own_folder
    # With no script or settings of its own, a member is tested from where CI starts that runner.
    yield shared if own and shared and own.name == shared.name and not own.configuration else own
    yield _scripted(tree, root)
    yield shared
    yield _installed(tree, root, root)


def _in_ci(tree: Tree, package: Package) -> NodeRunner | None:
    lines = (line for job in workflows.jobs(tree) for line in job.lines if line.runs_tests)
    own = (line.text for line in lines if line.folder == package.folder)
    found = (started_by(tree, package, text) for text in own if not _NOT_PLAIN.search(text))
    return next(filter(None, found), None)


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
        if called and not _starts_bun(words) and any(word in _SCRIPT_CALLERS for word in words):
            for other in called:
                yield from _commands(scripts, other, seen | {name})
        else:
            yield words


def _find_runner(words: list[str]) -> tuple[RunnerName, int] | None:
    programs = [posixpath.basename(word).lstrip("_").removesuffix(".js") for word in words]
    for name in _CONFIG_FILES:
        if name in programs:
            return name, programs.index(name)
    if _starts_bun(words):
        return "bun", words.index("bun")
    for program in ("node", "tsx"):
        if program in programs and "--test" in words:
            return "node", programs.index(program)
    return None


def _starts_bun(words: list[str]) -> bool:
    """`bun test` is Bun's own runner. Only `bun run test` is the script of that name."""
    rest = words[words.index("bun") + 1 :] if "bun" in words else []
    return next((word for word in rest if not word.startswith("-")), "") == "test"


def _kept_options(words: list[str], kept: Mapping[str, bool]) -> Iterator[str]:
    for index, word in enumerate(words):
        option, has_value, _ = word.partition("=")
        if option in kept:
            yield from words[index : index + (2 if kept[option] and not has_value else 1)]


def _settings(tree: Tree, package: Package, name: RunnerName, options: Sequence[str] = ()) -> str:
    if name in ("node", "bun"):
        return (tree.read(package.path("bunfig.toml")) or "") if name == "bun" else ""
    named = {package.path(option.rpartition("=")[2]) for option in options}
    usual = re.compile(re.escape(posixpath.join(package.folder, "")) + f"({_CONFIG_FILES[name]})")
    texts = tree.read_many(path for path in tree.paths if path in named or usual.fullmatch(path))
    inline = {"jest": package.manifest.jest, "mocha": package.manifest.mocha}.get(name)
    return "\n".join([*texts.values(), *([str(inline)] if inline else [])])
